#include "tools/overlay.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cast.h"
#include "transforms/annotations.h"

namespace dlfeed::tools {
namespace {

using Rgb = std::array<std::uint8_t, 3>;

const Rgb& color_of(std::size_t number) {
  static constexpr std::array<Rgb, 6> kColors = {
      {{255, 40, 40}, {40, 255, 40}, {60, 120, 255}, {255, 230, 0}, {255, 40, 255}, {0, 255, 255}}};
  return kColors.at(number % kColors.size());
}

/// The pixel at a place on an axis of that length, or the nearest one.
int pixel_at(double place, int length) { return place > 0 ? static_cast<int>(std::min<double>(place, length - 1)) : 0; }

/// All four sides are included.
void fill_rectangle(const image::Canvas& picture, int left, int top, int right, int bottom, const Rgb& color) {
  for (int y = top; y <= bottom; ++y) {
    for (std::ptrdiff_t x = left; x <= right; ++x) std::ranges::copy(color, picture.writable_row(y) + 3 * x);
  }
}

void draw_boxes(const geometry::Boxes& boxes, const image::Canvas& picture) {
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const int left = pixel_at(boxes[i].left, picture.width);
    const int right = pixel_at(boxes[i].right, picture.width);
    const int top = pixel_at(boxes[i].top, picture.height);
    const int bottom = pixel_at(boxes[i].bottom, picture.height);
    for (const int y : {top, bottom}) fill_rectangle(picture, left, y, right, y, color_of(i));
    for (const int x : {left, right}) fill_rectangle(picture, x, top, x, bottom, color_of(i));
  }
}

void draw_keypoints(const geometry::Keypoints& points, const image::Canvas& picture) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!points.is_visible(i)) continue;
    const auto [x, y] = points[i];
    for (const auto& [reach, color] : {std::pair(2, Rgb{0, 0, 0}), std::pair(1, Rgb{255, 255, 255})}) {
      fill_rectangle(picture, pixel_at(x - reach, picture.width), pixel_at(y - reach, picture.height),
                     pixel_at(x + reach, picture.width), pixel_at(y + reach, picture.height), color);
    }
  }
}

/// Tints each pixel by its class, or by its object. 0 is the background.
void draw_masks(const Value& masks, bool is_per_box, const image::Canvas& picture, Scratch& scratch) {
  const std::span<std::int64_t> numbers = scratch.allocate<std::int64_t>(masks.shape().elements());
  cast_elements(masks.data().data(), masks.dtype(), numbers.data(), DType::kInt64, numbers.size());
  const std::size_t area = picture.bytes.size() / 3;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == 0) continue;
    std::uint8_t* const pixel = picture.writable_row(0) + 3 * (is_per_box ? i % area : i / (numbers.size() / area));
    const Rgb& color = color_of(is_per_box ? i / area : static_cast<std::size_t>(numbers[i]) - 1);
    for (std::size_t c = 0; c < color.size(); ++c) pixel[c] = static_cast<std::uint8_t>((pixel[c] + color.at(c)) / 2);
  }
}

}  // namespace

void draw_annotations(const Dataset& dataset, std::span<const Value> values, image::Size annotated,
                      const image::Canvas& picture, Scratch& scratch) {
  for (const Role role : {Role::kMask, Role::kBoxes, Role::kKeypoints}) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Field& field = dataset.schema().fields[i];
      if (field.annotation.role != role) continue;
      const Value value =
          detail::resize_annotation(field, values[i], annotated, picture.size(), dataset.limits(), scratch);
      if (role == Role::kMask) draw_masks(value, field.annotation.is_per_box, picture, scratch);
      if (role == Role::kBoxes) draw_boxes({value, field.annotation.box_format, field.name, scratch}, picture);
      if (role == Role::kKeypoints) draw_keypoints({value, field.name, scratch}, picture);
    }
  }
}

}  // namespace dlfeed::tools
