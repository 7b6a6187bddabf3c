#include "formats/detection/yolo_labels.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::formats::detection {
namespace {

/// A box may reach a little beyond its image. Far more than that is in pixels.
constexpr double kLargestShare = 2;

std::vector<double> numbers_in(std::string_view line) {
  std::vector<double> numbers;
  for (const std::string_view word : split(line, " \t\r")) {
    if (word.empty()) continue;
    numbers.push_back(parse_as<double>(word).value_or(NAN));
    if (!std::isfinite(numbers.back())) fail<SampleError>("'{}' is no number.", word.substr(0, 40));
  }
  return numbers;
}

std::array<double, 4> box_around(const std::vector<double>& polygon) {
  std::array box = {polygon[0], polygon[1], polygon[0], polygon[1]};
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    box.at(i % 2) = std::min(box.at(i % 2), polygon[i]);
    box.at(i % 2 + 2) = std::max(box.at(i % 2 + 2), polygon[i]);
  }
  return box;
}

YoloObject object_of(const std::vector<double>& numbers, YoloLayout layout) {
  const std::size_t count = numbers.size();
  const bool is_polygon = layout == YoloLayout::kSegment && count >= 7 && count % 2 == 1;
  if (!is_polygon && (layout == YoloLayout::kPose ? count < 8 || (count - 5) % 3 != 0 : count != 5)) {
    fail<SampleError>(
        R"(It has {} numbers. A class and a box are 5. layout="segment" reads polygons, and layout="pose" a box with three numbers for each keypoint.)",
        count);
  }
  if (numbers[0] < 0 || numbers[0] > 1e15 || numbers[0] != std::floor(numbers[0]))
    fail<SampleError>("Its class is {}.", numbers[0]);
  const double largest = std::abs(*std::ranges::max_element(numbers.begin() + 1, numbers.end(), {},
                                                            [](double number) { return std::abs(number); }));
  if (largest > kLargestShare) fail<SampleError>("It has {}, but places must be shares of the image's sides.", largest);

  YoloObject object = {
      static_cast<std::int64_t>(numbers[0]), {}, {numbers.begin() + (is_polygon ? 1 : 5), numbers.end()}};
  const double half_width = numbers[3] / 2;
  const double half_height = numbers[4] / 2;
  object.box = is_polygon ? box_around(object.points)
                          : std::array{numbers[1] - half_width, numbers[2] - half_height, numbers[1] + half_width,
                                       numbers[2] + half_height};
  const auto [left, top, right, bottom] = object.box;
  if (layout == YoloLayout::kSegment && !is_polygon)
    object.points = {left, top, right, top, right, bottom, left, bottom};
  return object;
}

}  // namespace

YoloLayout yolo_layout_named(std::string_view name) {
  if (name == "segment") return YoloLayout::kSegment;
  if (name == "pose") return YoloLayout::kPose;
  if (!name.empty()) fail<ArgumentError>("The layouts for a YOLO folder are 'segment' and 'pose', and not '{}'.", name);
  return YoloLayout::kDetect;
}

std::vector<YoloObject> parse_yolo_labels(std::string_view text, YoloLayout layout) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<YoloObject> objects;
  for (std::size_t line = 1; const std::string_view each : split(text, "\n")) {
    try {
      if (const std::vector<double> numbers = numbers_in(each); !numbers.empty())
        objects.push_back(object_of(numbers, layout));
    } catch (const SampleError& error) {
      fail<SampleError>("Line {} of its labels is wrong. {}", line, error.what());
    }
    ++line;
  }
  return objects;
}

}  // namespace dlfeed::formats::detection
