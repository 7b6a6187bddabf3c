#pragma once

#include <string_view>
#include <variant>

#include "image/affine.h"
#include "transforms/plan.h"

/// A geometric step draws its parameters, and describes the result as a `Change`. Each field of its key then applies
/// that in the way of its role, so a new step works for all roles and a new role for all steps.
namespace dlfeed::geometry {

inline const transforms::Fill kZeros;

struct Crop {
  /// It may reach beyond the image, where `fill` shows.
  image::Rect window;
  const transforms::Fill& fill = kZeros;
};

struct Resize {
  image::Size size;
  image::Interpolation interpolation;
};

struct Flip {
  bool is_vertical;
  /// A flip that does not happen is applied all the same, so that whether a step fails does not depend on its draw.
  bool happens;
};

/// Pads with the image's own pixels.
struct Extend {
  transforms::Padding padding;
  transforms::PaddingMode mode;
};

struct Warp {
  image::Affine affine;
  image::Interpolation interpolation;
  const transforms::Fill& fill;
};

using Change = std::variant<Crop, Resize, Flip, Extend, Warp>;

/// Applies the change to all fields of the context, which have one size. `step` names the caller in errors.
void apply(const Change& change, const TransformContext& context, std::string_view step);

}  // namespace dlfeed::geometry
