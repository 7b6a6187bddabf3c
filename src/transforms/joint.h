#pragma once

#include <string_view>

#include "core/fail.h"
#include "dlfeed/transform.h"
#include "transforms/geometry.h"

/// What steps do to all the fields of a key, with one draw.
namespace dlfeed::transforms {

/// The size of the fields. Throws SampleError unless they agree: a mask that does not fit its image is a wrong sample.
inline Size common_size(const TransformContext& context, std::string_view step) {
  detail::Plan& first = *context.plans.front();
  const Size size = first.size(step);
  for (detail::Plan* plan : context.plans.subspan(1)) {
    const Size other = plan->size(step);
    if (other == size) continue;
    fail<SampleError>(
        "{} needs its fields to have one size, but '{}' has {}x{} pixels and '{}' {}x{}. If that is meant, "
        "first resize each under a key of its own.",
        step, first.field(), size.width, size.height, plan->field(), other.width, other.height);
  }
  return size;
}

/// Calls `change` on the LazyImage of each field that is no mask. It checks them also unless `happens`, so that a step
/// that cannot work fails at the first sample.
template <typename Change>
void recolor_all(const TransformContext& context, std::string_view step, bool happens, Change change) {
  for (detail::Plan* plan : context.plans) {
    if (detail::is_annotation(plan->role())) continue;
    detail::LazyImage& image = plan->levels(step);
    if (happens) change(image);
  }
}

}  // namespace dlfeed::transforms
