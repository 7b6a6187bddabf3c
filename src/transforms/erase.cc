#include <cmath>

#include "dlfeed/transforms/regularizers.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/fill.h"
#include "transforms/joint.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

std::optional<image::Rect> draw_rectangle(Size image, const RandomErasingOptions& options, Rng& rng) {
  for (int i = 0; i < kTriesForRectangle; ++i) {
    const double area = static_cast<double>(image.height) * image.width * draw_within(options.scale, rng);
    const double ratio = draw_ratio(options.ratio, rng);
    const double height = std::nearbyint(std::sqrt(area * ratio));
    const double width = std::nearbyint(std::sqrt(area / ratio));
    if (height >= image.height || width >= image.width) continue;
    image::Rect rect = {.width = static_cast<int>(width), .height = static_cast<int>(height)};
    rect.top = draw_up_to(image.height - rect.height, rng);
    rect.left = draw_up_to(image.width - rect.width, rng);
    return rect;
  }
  return std::nullopt;
}

}  // namespace

RandomErasing::RandomErasing(RandomErasingOptions options) : BuiltIn("RandomErasing"), options_(std::move(options)) {
  checked_probability(name(), options_.p);
  checked_range(name(), "scale", options_.scale, kShare);
  checked_range(name(), "ratio", options_.ratio, kPositive);
}

void RandomErasing::apply(TransformContext& context) const {
  const Size size = common_size(context, name());
  if (!context.rng.chance(options_.p)) return;
  const std::optional<image::Rect> rect = draw_rectangle(size, options_, context.rng);
  if (!rect) return;
  const std::uint64_t seed = context.rng.next();
  for (detail::Plan* plan : context.plans) {
    if (!detail::is_annotation(plan->role())) plan->erase(name(), *rect, options_.value, seed);
  }
}

void RandomErasing::check_types(detail::TypeChecker& checker) const {
  checker.expect_images(name());
  for (detail::FieldType& field : checker.fields) {
    if (detail::is_annotation(field.role)) continue;
    if (!options_.value.empty()) detail::TypeChecker::expect_for_channels(name(), field, options_.value.size());
    if (field.dtype) detail::check_erasable(name(), field.name, options_.value, *field.dtype);
    field.is_scaled = !field.tensor_since.empty();
  }
}

}  // namespace dlfeed::transforms
