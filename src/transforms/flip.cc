#include <set>

#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/joint.h"

namespace dlfeed::transforms {
namespace {

FlipOptions checked_pairs(std::string_view step, FlipOptions options) {
  std::set<std::size_t> seen;
  for (const KeypointPair& pair : options.keypoint_pairs) {
    for (const std::size_t point : pair) {
      if (!seen.insert(point).second) fail<ArgumentError>("{}'s keypoint_pairs has the point {} twice.", step, point);
    }
  }
  return options;
}

void flip_all(TransformContext& context, std::string_view step, double p, const FlipOptions& options,
              bool is_vertical) {
  common_size(context, step);
  geometry::apply(geometry::Flip{is_vertical, context.rng.chance(p), options.keypoint_pairs}, context, step);
}

}  // namespace

RandomHorizontalFlip::RandomHorizontalFlip(double p, FlipOptions options)
    : BuiltIn("RandomHorizontalFlip", Effect::kLazyGeometry, motion_of_flip(p)),
      p_(checked_probability(name(), p)),
      options_(checked_pairs(name(), std::move(options))) {}

void RandomHorizontalFlip::apply(TransformContext& context) const {
  flip_all(context, name(), p_, options_, /*is_vertical=*/false);
}

RandomVerticalFlip::RandomVerticalFlip(double p, FlipOptions options)
    : BuiltIn("RandomVerticalFlip", Effect::kLazyGeometry, motion_of_flip(p)),
      p_(checked_probability(name(), p)),
      options_(checked_pairs(name(), std::move(options))) {}

void RandomVerticalFlip::apply(TransformContext& context) const {
  flip_all(context, name(), p_, options_, /*is_vertical=*/true);
}

}  // namespace dlfeed::transforms
