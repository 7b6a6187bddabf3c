#pragma once

#include <string_view>
#include <variant>

#include "dlfeed/transforms/geometry.h"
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
  std::span<const transforms::KeypointPair> keypoint_pairs{};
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
  /// The result is just large enough for the image's corners.
  bool fits_corners = false;
};

using Change = std::variant<Crop, Resize, Flip, Extend, Warp>;

/// The size that the change gives an image.
image::Size size_after(const Change& change, image::Size image);

/// Applies the change to one field of any role, which belongs to an image of that size.
void apply(const Change& change, image::Size image, detail::Plan& plan, std::string_view step);

/// Applies the change to all fields of the context, which have one size. `step` names the caller in errors.
void apply(const Change& change, const TransformContext& context, std::string_view step);

}  // namespace dlfeed::geometry
