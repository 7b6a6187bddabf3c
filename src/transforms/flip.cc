#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/joint.h"

namespace dlfeed::transforms {
namespace {

void flip_all(TransformContext& context, std::string_view step, double p, bool is_vertical) {
  common_size(context, step);
  geometry::apply(geometry::Flip{is_vertical, context.rng.chance(p)}, context, step);
}

}  // namespace

RandomHorizontalFlip::RandomHorizontalFlip(double p)
    : BuiltIn("RandomHorizontalFlip", Effect::kLazyGeometry, motion_of_flip(p)), p_(checked_probability(name(), p)) {}

void RandomHorizontalFlip::apply(TransformContext& context) const {
  flip_all(context, name(), p_, /*is_vertical=*/false);
}

RandomVerticalFlip::RandomVerticalFlip(double p)
    : BuiltIn("RandomVerticalFlip", Effect::kLazyGeometry, motion_of_flip(p)), p_(checked_probability(name(), p)) {}

void RandomVerticalFlip::apply(TransformContext& context) const { flip_all(context, name(), p_, /*is_vertical=*/true); }

}  // namespace dlfeed::transforms
