#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace dlfeed::formats::detection {

/// What follows the class on each line of a YOLO label file. The files do not say which.
enum class YoloLayout : std::uint8_t {
  kDetect,   ///< A box: its centre, width and height.
  kSegment,  ///< The vertices of a polygon, or a box.
  kPose,     ///< A box, and x, y and visibility of each keypoint.
};

/// One line. All places are shares of the image's width and height.
struct YoloObject {
  std::int64_t label;
  /// Left, top, right and bottom.
  std::array<double, 4> box;
  /// The polygon, or the keypoints.
  std::vector<double> points;
};

/// Throws ArgumentError unless the name is empty, "segment" or "pose".
YoloLayout yolo_layout_named(std::string_view name);

/// Throws a SampleError that names the line.
std::vector<YoloObject> parse_yolo_labels(std::string_view text, YoloLayout layout);

}  // namespace dlfeed::formats::detection
