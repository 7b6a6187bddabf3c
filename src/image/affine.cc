#include "image/affine.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dlfeed::image {
namespace {

double radians(double degrees) { return degrees * (std::numbers::pi / 180); }

Point middle_of(Size size) { return {size.width / 2.0, size.height / 2.0}; }

/// Sets the offsets so that `in_result` shows `in_source`.
void pin(Affine& affine, const Point& in_result, const Point& in_source) {
  affine.x.offset = affine.x.at(-in_result[0], -in_result[1]) + in_source[0];
  affine.y.offset = affine.y.at(-in_result[0], -in_result[1]) + in_source[1];
}

int length_of_corners(const Affine::Axis& axis, Size size) {
  const auto [low, high] =
      std::minmax({axis.at(0, 0), axis.at(size.width, 0), axis.at(0, size.height), axis.at(size.width, size.height)});
  return static_cast<int>(std::max(std::ceil(high) - std::floor(low), 1.0));
}

}  // namespace

bool Affine::moves_whole_pixels() const {
  const auto keeps_centres = [](const Axis& axis) {
    const double first = axis.at(0.5, 0.5) - 0.5;
    return first == std::floor(first) && std::abs(axis.per_x + axis.per_y) == 1 && axis.per_x * axis.per_y == 0;
  };
  return keeps_centres(x) && keeps_centres(y);
}

Affine affine_of(const Motion& motion, Size source) {
  const double angle = radians(motion.angle);
  const double lean = std::tan(radians(motion.shear[0]));
  const double tilt = radians(motion.shear[1]);
  // Where the two unit vectors go. They span an area of 1, so the inverse only swaps and negates.
  const Point right = {std::cos(angle - tilt) / std::cos(tilt), std::sin(angle - tilt) / std::cos(tilt)};
  const Point down = {-std::cos(angle - tilt) * lean / std::cos(tilt) - std::sin(angle),
                      -std::sin(angle - tilt) * lean / std::cos(tilt) + std::cos(angle)};
  Affine affine = {{down[1] / motion.scale, -down[0] / motion.scale, 0},
                   {-right[1] / motion.scale, right[0] / motion.scale, 0},
                   source};
  const Point center = motion.center.value_or(middle_of(source));
  pin(affine, {center[0] + motion.translation[0], center[1] + motion.translation[1]}, center);
  return affine;
}

Affine rotation_of(double degrees, const std::optional<Point>& center, bool expand, Size source) {
  degrees = std::fmod(degrees, 360);
  if (degrees < 0) degrees += 360;
  // At 15 digits, the sines of 30 and 180 degrees are exact.
  const double sine = std::nearbyint(std::sin(radians(degrees)) * 1e15) / 1e15;
  const double cosine = std::nearbyint(std::cos(radians(degrees)) * 1e15) / 1e15;
  Affine affine = {{cosine, -sine, 0}, {sine, cosine, 0}, source};
  pin(affine, center.value_or(middle_of(source)), center.value_or(middle_of(source)));
  if (!expand) return affine;

  affine.size = cosine == 0 && !center ? Size(source.width, source.height)
                                       : Size(length_of_corners(affine.y, source), length_of_corners(affine.x, source));
  pin(affine, {(affine.size.width - source.width) / 2.0, (affine.size.height - source.height) / 2.0}, {0, 0});
  return affine;
}

}  // namespace dlfeed::image
