#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats::detection {

/// What is kept of a COCO file. Polygons and keypoints are kept only if the user asks for them.
struct CocoContents {
  struct Image {
    std::int64_t id = 0;
    /// 0 by 0 where the file does not say.
    ImageSize size{};
    /// Its position in `file_names`.
    std::size_t name = 0;
  };

  /// A stretch of one of the lists of numbers.
  struct Stretch {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  struct Object {
    std::int64_t image_id = 0;
    std::int64_t category = 0;
    /// Left, top, width and height.
    std::array<float, 4> box{};
    bool is_crowd = false;
    /// Whether `shape` is run lengths, and then the height and the width. Otherwise it is polygons, each of which has
    /// the count of its coordinates before them.
    bool has_runs = false;
    Stretch shape{};
    Stretch keypoints{};
  };

  std::vector<Image> images;
  StringList file_names;
  std::map<std::int64_t, std::string> categories;
  // A vector would take up to three times their memory as it grows.
  std::deque<Object> objects;
  std::deque<std::int32_t> shapes;
  std::deque<float> keypoints;
};

/// `next_piece` gives the text, and then an empty piece. Throws SampleError.
CocoContents parse_coco(const std::function<std::string_view()>& next_piece, const Source& source);

}  // namespace dlfeed::formats::detection
