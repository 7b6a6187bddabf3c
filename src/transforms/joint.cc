#include "transforms/joint.h"

#include <algorithm>

#include "core/fail.h"
#include "image/pad.h"

namespace dlfeed::transforms {

Size common_size(const TransformContext& context, std::string_view step) {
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

void resize_all(const TransformContext& context, std::string_view step, Size size, Interpolation interpolation) {
  context.plans.front()->check_size(step, size.height, size.width);
  for (detail::Plan* plan : context.plans) {
    detail::LazyImage& image = plan->image(step);
    plan->forget_padding();
    image.resize(size, plan->interpolation(interpolation));
  }
}

void crop_all(const TransformContext& context, std::string_view step, const image::Rect& window, const Fill& fill) {
  const Size size = common_size(context, step);
  // What shows of the image, or where nothing does, its nearest pixel.
  const int left = std::clamp(window.left, 0, size.width - 1);
  const int top = std::clamp(window.top, 0, size.height - 1);
  const int right = std::clamp(window.left + window.width, left + 1, size.width);
  const int bottom = std::clamp(window.top + window.height, top + 1, size.height);
  const Padding lack(std::max(left - window.left, 0), std::max(top - window.top, 0),
                     std::max(window.left + window.width - right, 0), std::max(window.top + window.height - bottom, 0));
  for (detail::Plan* plan : context.plans) {
    detail::LazyImage& image = plan->image(step);
    plan->forget_padding();
    image.crop({left, top, right - left, bottom - top});
    if (std::max({lack.left, lack.top, lack.right, lack.bottom}) == 0) continue;
    plan->check_size(step, std::int64_t{bottom - top} + lack.top + lack.bottom,
                     std::int64_t{right - left} + lack.left + lack.right);
    const std::uint8_t* const pixel = plan->fill(step, fill);
    image = {image::pad(image.pixels(), lack, PaddingMode::kConstant, pixel, context.scratch), context.scratch};
    image.crop({std::max(window.left - left, 0), std::max(window.top - top, 0), window.width, window.height});
  }
}

void warp_all(const TransformContext& context, std::string_view step, const image::Affine& affine,
              Interpolation interpolation, const Fill& fill) {
  context.plans.front()->check_size(step, affine.size.height, affine.size.width);
  for (detail::Plan* plan : context.plans) {
    const std::uint8_t* const pixel = plan->fill(step, fill);
    plan->forget_padding();
    plan->unscaled_image(step).warp(affine, plan->interpolation(interpolation), pixel);
  }
}

}  // namespace dlfeed::transforms
