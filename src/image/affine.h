#pragma once

#include <array>
#include <optional>

#include "image/pixels.h"

namespace dlfeed::image {

using Point = std::array<double, 2>;

/// Takes each place in a result to the place in its source that it shows. Pixel (0, 0) reaches from 0 to 1.
struct Affine {
  struct Axis {
    double at(double column, double row) const { return per_x * column + per_y * row + offset; }

    double per_x;
    double per_y;
    double offset;
  };

  bool moves_whole_pixels() const;

  Axis x;
  Axis y;
  /// The size of the result.
  Size size;
};

/// The parameters of torchvision's `affine`, in degrees and pixels.
struct Motion {
  /// Clockwise.
  double angle = 0;
  Point translation{};
  double scale = 1;
  Point shear{};
  /// By default the middle.
  std::optional<Point> center{};
};

/// torchvision's `affine`.
Affine affine_of(const Motion& motion, Size source);

/// Pillow's `rotate`, which turns counter-clockwise. With `expand`, the result has room for all of the source.
Affine rotation_of(double degrees, const std::optional<Point>& center, bool expand, Size source);

}  // namespace dlfeed::image
