#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats::folder {

struct ImageList {
  /// The images' paths. Each is absolute, or relative to the source's path.
  StringList names{};
  std::optional<std::vector<std::int64_t>> labels{};
  std::vector<std::string> classes{};
  Warnings warnings{};
  /// As in `StoredDataset::Traits`.
  std::string metadata_file{};
};

/// Opens the list as a dataset with the field `image`, and with labels also `label`.
StoredPtr open_image_list(const Source& source, ImageList list);

}  // namespace dlfeed::formats::folder
