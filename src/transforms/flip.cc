#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/joint.h"

namespace dlfeed::transforms {
namespace {

void flip_all(TransformContext& context, std::string_view step, double p, void (detail::LazyImage::*flip)()) {
  common_size(context, step);
  const bool happens = context.rng.chance(p);
  for (detail::Plan* plan : context.plans) {
    detail::LazyImage& image = plan->image(step);
    if (happens) (image.*flip)();
  }
}

detail::BuiltIn::Motion motion_of_flip(double p) {
  using enum detail::BuiltIn::Motion;
  return p == 0 ? kNone : p == 1 ? kMirror : kRandom;
}

}  // namespace

RandomHorizontalFlip::RandomHorizontalFlip(double p)
    : BuiltIn("RandomHorizontalFlip", Role::kFraming, motion_of_flip(p)), p_(checked_probability(name(), p)) {}

void RandomHorizontalFlip::apply(TransformContext& context) const {
  flip_all(context, name(), p_, &detail::LazyImage::flip_horizontally);
}

RandomVerticalFlip::RandomVerticalFlip(double p)
    : BuiltIn("RandomVerticalFlip", Role::kFraming, motion_of_flip(p)), p_(checked_probability(name(), p)) {}

void RandomVerticalFlip::apply(TransformContext& context) const {
  flip_all(context, name(), p_, &detail::LazyImage::flip_vertically);
  for (detail::Plan* plan : context.plans) plan->forget_padding();
}

}  // namespace dlfeed::transforms
