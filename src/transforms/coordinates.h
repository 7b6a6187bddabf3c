#pragma once

#include <span>
#include <string_view>

#include "dlfeed/value.h"
#include "transforms/geometry.h"

/// Boxes and keypoints as numbers, and what each change of their image does to them. That is what torchvision's v2
/// does.
namespace dlfeed::geometry {

struct Corners {
  double width() const { return right - left; }
  double height() const { return bottom - top; }

  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

/// A copy of a field's boxes, as float32.
class Boxes {
 public:
  /// Throws SampleError unless the value has four columns, or is empty.
  Boxes(const Value& value, BoxFormat format, std::string_view field, Scratch& scratch);

  std::size_t size() const { return numbers_.size() / 4; }
  Corners operator[](std::size_t box) const;
  void set(std::size_t box, const Corners& corners);
  Value value() const { return Value::array(numbers_, shape_); }

  /// `image` is the size before the change. Crops and warps clamp the boxes to the new image.
  void apply(const Change& change, image::Size image);

 private:
  BoxFormat format_;
  Shape shape_;
  std::span<float> numbers_;
};

/// A copy of a field's keypoints, as float32.
class Keypoints {
 public:
  /// Throws SampleError unless the value has two or three columns, or is empty.
  Keypoints(const Value& value, std::string_view field, Scratch& scratch);

  std::size_t size() const { return numbers_.size() / columns_; }
  image::Point operator[](std::size_t point) const { return {row(point)[0], row(point)[1]}; }
  bool is_visible(std::size_t point) const { return columns_ == 2 || row(point)[2] > 0; }
  Value value() const { return Value::array(numbers_, shape_); }

  /// `image` is the size before the change. A point that a crop or a warp leaves outside gets the visibility 0.
  void apply(const Change& change, image::Size image);

 private:
  std::span<float> row(std::size_t point) const { return numbers_.subspan(point * columns_, columns_); }

  std::string_view field_;
  Shape shape_;
  std::size_t columns_ = 2;
  std::span<float> numbers_;
};

}  // namespace dlfeed::geometry
