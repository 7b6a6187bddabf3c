#pragma once

#include <string_view>

#include "dlfeed/transform.h"
#include "image/affine.h"
#include "transforms/plan.h"

/// What steps do to all the fields of a key, with one draw.
namespace dlfeed::transforms {

/// Throws SampleError unless they agree: a mask that does not fit its image is a wrong sample.
Size common_size(const TransformContext& context, std::string_view step);

void resize_all(const TransformContext& context, std::string_view step, Size size, Interpolation interpolation);

/// `window` may reach beyond the images.
void crop_all(const TransformContext& context, std::string_view step, const image::Rect& window, const Fill& fill);

void warp_all(const TransformContext& context, std::string_view step, const image::Affine& affine,
              Interpolation interpolation, const Fill& fill);

/// Calls `change` on the LazyImage of each field that is no mask. It checks them also unless `happens`, so that a step
/// that cannot work fails at the first sample.
template <typename Change>
void recolor_all(const TransformContext& context, std::string_view step, bool happens, Change change) {
  for (detail::Plan* plan : context.plans) {
    if (plan->is_mask()) continue;
    detail::LazyImage& image = plan->levels(step);
    if (happens) change(image);
  }
}

}  // namespace dlfeed::transforms
