#include <algorithm>

#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"

namespace dlfeed::transforms {
namespace {

void resize_shorter_side(TransformContext& context, std::string_view step, int side, const ResizeOptions& options) {
  const Size old = common_size(context, step);
  std::int64_t height = side;
  std::int64_t width = side;
  std::int64_t& shorter = old.width <= old.height ? width : height;
  std::int64_t& longer = old.width <= old.height ? height : width;
  // These divisions truncate, as torchvision's do.
  longer = shorter * std::max(old.width, old.height) / std::min(old.width, old.height);
  if (options.max_size && longer > *options.max_size) {
    shorter = std::max<std::int64_t>(*options.max_size * shorter / longer, 1);
    longer = *options.max_size;
  }
  context.plans.front()->check_size(step, height, width);
  geometry::apply(geometry::Resize{{static_cast<int>(height), static_cast<int>(width)}, options.interpolation}, context,
                  step);
}

}  // namespace

Resize::Resize(int shorter_side, const ResizeOptions& options)
    : BuiltIn("Resize", Effect::kLazyGeometry, Motion::kFixed),
      size_(checked_size(name(), shorter_side)),
      keeps_ratio_(true),
      options_(options) {
  if (options.max_size && *options.max_size <= shorter_side) {
    fail<ArgumentError>("Resize needs a max_size above the size {}, but got {}.", shorter_side, *options.max_size);
  }
}

Resize::Resize(Size size, const ResizeOptions& options)
    : BuiltIn("Resize", Effect::kLazyGeometry, Motion::kFixed),
      size_(checked_size(name(), size)),
      keeps_ratio_(false),
      options_(options) {
  if (options.max_size) fail<ArgumentError>("Resize takes max_size only with a single size, that of the shorter side.");
}

void Resize::apply(TransformContext& context) const {
  if (keeps_ratio_) return resize_shorter_side(context, name(), size_.height, options_);
  common_size(context, name());
  geometry::apply(geometry::Resize{size_, options_.interpolation}, context, name());
}

RandomResize::RandomResize(int min_size, int max_size, const RandomResizeOptions& options)
    : BuiltIn("RandomResize", Effect::kLazyGeometry, Motion::kRandom),
      min_size_(min_size),
      max_size_(max_size),
      options_(options) {
  if (min_size < 1 || max_size < min_size) {
    fail<ArgumentError>("RandomResize needs sizes of at least 1, and rising, but got {} and {}.", min_size, max_size);
  }
}

void RandomResize::apply(TransformContext& context) const {
  const int side = min_size_ + draw_up_to(std::max(max_size_ - min_size_ - 1, 0), context.rng);
  resize_shorter_side(context, name(), side, {options_.interpolation});
}

}  // namespace dlfeed::transforms
