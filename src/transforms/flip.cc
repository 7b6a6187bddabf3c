#include "dlfeed/transforms.h"
#include "transforms/arguments.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {

RandomHorizontalFlip::RandomHorizontalFlip(double p) : p_(checked_probability("RandomHorizontalFlip", p)) {}

void RandomHorizontalFlip::apply(TransformContext& context) const {
  auto& image = context.plan.image("RandomHorizontalFlip");
  if (context.rng.chance(p_)) image.flip_horizontally();
}

RandomVerticalFlip::RandomVerticalFlip(double p) : p_(checked_probability("RandomVerticalFlip", p)) {}

void RandomVerticalFlip::apply(TransformContext& context) const {
  auto& image = context.plan.image("RandomVerticalFlip");
  if (context.rng.chance(p_)) image.flip_vertically();
}

}  // namespace dlfeed::transforms
