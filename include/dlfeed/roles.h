#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace dlfeed {

/// What a field is to the steps, which act on it accordingly.
enum class Role : std::uint8_t {
  kPlain,  ///< Stored as something other than an image. If a step makes an image of it, later steps treat it as one.
  kImage,  ///< An encoded image, or an array with two or three axes.
  kMask,   ///< It moves with its image, and its values are never blended or scaled.
  kBoxes,  ///< Four numbers for each box, in pixels.
  kKeypoints,  ///< x and y for each point, in pixels. A third number is its visibility, and 0 for a point out of view.
};

enum class BoxFormat : std::uint8_t {
  kXyxy,    ///< Left, top, right and bottom.
  kXywh,    ///< Left, top, width and height.
  kCxcywh,  ///< The centre, width and height.
};

/// "xyxy", "xywh" or "cxcywh".
std::string_view name_of(BoxFormat format);
/// Throws ArgumentError for any other name than those of `name_of`.
BoxFormat box_format_named(std::string_view name);

/// What a field says about its sample's image.
struct Annotation {
  /// In a schema, `kPlain` stands for `kImage` too.
  Role role = Role::kPlain;
  BoxFormat box_format = BoxFormat::kXyxy;
  /// It has a row for each box, which goes when the box does. Such a mask is a stack of instance masks: N, H, W.
  bool is_per_box = false;

  friend bool operator==(const Annotation&, const Annotation&) = default;
};

/// The annotations of fields, by their names.
struct Roles {
  std::map<std::string, BoxFormat> boxes{};
  std::vector<std::string> keypoints{};
  std::vector<std::string> per_box{};
  std::vector<std::string> masks{};

  friend bool operator==(const Roles&, const Roles&) = default;
};

}  // namespace dlfeed

#pragma GCC visibility pop
