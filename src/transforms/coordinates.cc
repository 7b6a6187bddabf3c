#include "transforms/coordinates.h"

#include <algorithm>
#include <array>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"

namespace dlfeed::geometry {
namespace {

using image::Affine;

std::int64_t columns_of(const Value& value) {
  return value.kind() != Kind::kArray || value.shape().empty() ? 0 : value.shape()[value.shape().size() - 1];
}

bool is_empty_array(const Value& value) { return value.kind() == Kind::kArray && value.data().empty(); }

std::span<float> floats_of(const Value& value, Scratch& scratch) {
  const std::span<float> numbers = scratch.allocate<float>(value.shape().elements());
  cast_elements(value.data().data(), value.dtype(), numbers.data(), DType::kFloat32, numbers.size());
  return numbers;
}

/// For each kind of change, the map from places in the image to those in the result.
struct ForwardMap {
  Affine operator()(const Crop& crop) const {
    return {{1, 0, -1.0 * crop.window.left}, {0, 1, -1.0 * crop.window.top}, size_after(crop, image)};
  }

  Affine operator()(const Resize& resize) const {
    return {
        {1.0 * resize.size.width / image.width, 0, 0}, {0, 1.0 * resize.size.height / image.height, 0}, resize.size};
  }

  Affine operator()(const Flip& flip) const {
    Affine map = {{1, 0, 0}, {0, 1, 0}, image};
    if (flip.happens && flip.is_vertical) map.y = {0, -1, image.height - inset};
    if (flip.happens && !flip.is_vertical) map.x = {-1, 0, image.width - inset};
    return map;
  }

  Affine operator()(const Extend& extend) const {
    return {{1, 0, 1.0 * extend.padding.left}, {0, 1, 1.0 * extend.padding.top}, size_after(extend, image)};
  }

  Affine operator()(const Warp& warp) const {
    const auto& [x, y, size] = warp.affine;
    const double determinant = x.per_x * y.per_y - x.per_y * y.per_x;
    Affine map = {
        {y.per_y / determinant, -x.per_y / determinant, 0}, {-y.per_x / determinant, x.per_x / determinant, 0}, size};
    for (Affine::Axis* axis : {&map.x, &map.y}) {
      // torchvision puts the outermost corner on the edge, where Pillow centres the image: up to a pixel apart.
      axis->offset = warp.fits_corners
                         ? -std::min(axis->per_x * image.width, 0.0) - std::min(axis->per_y * image.height, 0.0)
                         : -axis->at(x.offset, y.offset);
    }
    return map;
  }

  image::Size image;
  /// 1 for keypoints, which a flip takes for the numbers of pixels, and 0 for the edges of boxes.
  double inset;
};

bool may_cut_off(const Change& change) {
  return std::holds_alternative<Crop>(change) || std::holds_alternative<Warp>(change);
}

}  // namespace

Boxes::Boxes(const Value& value, BoxFormat format, std::string_view field, Scratch& scratch)
    : format_(format), shape_(value.shape()) {
  if (columns_of(value) != 4) {
    if (!is_empty_array(value)) fail<SampleError>("Boxes need 4 columns, and '{}' is {}.", field, type_of(value));
    shape_ = {0, 4};
  }
  numbers_ = floats_of(value, scratch);
}

Corners Boxes::operator[](std::size_t box) const {
  const std::span<const float> row = numbers_.subspan(4 * box, 4);
  const double x = row[0];
  const double y = row[1];
  if (format_ == BoxFormat::kXyxy) return {x, y, row[2], row[3]};
  if (format_ == BoxFormat::kXywh) return {x, y, x + row[2], y + row[3]};
  return {x - row[2] / 2, y - row[3] / 2, x + row[2] / 2, y + row[3] / 2};
}

void Boxes::set(std::size_t box, const Corners& corners) {
  const auto& [left, top, right, bottom] = corners;
  std::array row = {left, top, right, bottom};
  if (format_ == BoxFormat::kXywh) row = {left, top, corners.width(), corners.height()};
  if (format_ == BoxFormat::kCxcywh) row = {(left + right) / 2, (top + bottom) / 2, corners.width(), corners.height()};
  std::ranges::transform(row, &numbers_[4 * box], [](double number) { return static_cast<float>(number); });
}

void Boxes::apply(const Change& change, image::Size image) {
  const Affine map = std::visit(ForwardMap{image, 0}, change);
  for (std::size_t i = 0; i < size(); ++i) {
    const Corners box = (*this)[i];
    // Each side comes from the corner that the map takes furthest that way. So a reversed box stays reversed.
    const auto extent = [&](const Affine::Axis& axis, int length) {
      std::array ends = {axis.at(axis.per_x < 0 ? box.right : box.left, axis.per_y < 0 ? box.bottom : box.top),
                         axis.at(axis.per_x < 0 ? box.left : box.right, axis.per_y < 0 ? box.top : box.bottom)};
      for (double& end : ends) end = may_cut_off(change) ? std::clamp<double>(end, 0, length) : end;
      return ends;
    };
    const auto [left, right] = extent(map.x, map.size.width);
    const auto [top, bottom] = extent(map.y, map.size.height);
    set(i, {left, top, right, bottom});
  }
}

Keypoints::Keypoints(const Value& value, std::string_view field, Scratch& scratch)
    : field_(field), shape_(value.shape()) {
  if (columns_of(value) == 3) {
    columns_ = 3;
  } else if (columns_of(value) != 2 && !is_empty_array(value)) {
    fail<SampleError>("Keypoints need 2 or 3 columns, and '{}' is {}.", field, type_of(value));
  }
  numbers_ = floats_of(value, scratch);
}

void Keypoints::apply(const Change& change, image::Size image) {
  const Affine map = std::visit(ForwardMap{image, 1}, change);
  for (std::size_t i = 0; i < size(); ++i) {
    const std::span<float> point = row(i);
    const double x = map.x.at(point[0], point[1]);
    const double y = map.y.at(point[0], point[1]);
    point[0] = static_cast<float>(x);
    point[1] = static_cast<float>(y);
    const bool is_outside = x < 0 || y < 0 || x > map.size.width || y > map.size.height;
    if (columns_ == 3 && is_outside && may_cut_off(change)) point[2] = 0;
  }
  const auto* const flip = std::get_if<Flip>(&change);
  if (flip == nullptr || size() == 0) return;
  const auto points = shape_.size() < 2 ? 1 : static_cast<std::size_t>(shape_[shape_.size() - 2]);
  for (const auto& [one, other] : flip->keypoint_pairs) {
    if (std::max(one, other) >= points) {
      fail<ArgumentError>("A flip's keypoint_pairs has ({}, {}), but an object of '{}' has {} points.", one, other,
                          field_, points);
    }
    for (std::size_t first = 0; flip->happens && first < size(); first += points)
      std::ranges::swap_ranges(row(first + one), row(first + other));
  }
}

}  // namespace dlfeed::geometry
