// The steps that change the scale at which an image shows its objects.

#include <algorithm>
#include <cmath>

#include "dlfeed/transforms/detection.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

/// The sides are truncated, as torchvision's are, but to no less than a pixel.
Size whole_size(const TransformContext& context, std::string_view step, double height, double width) {
  const auto side = [](double length) { return static_cast<std::int64_t>(std::clamp(length, 1.0, 0x1p31)); };
  context.plans.front()->check_size(step, side(height), side(width));
  return {static_cast<int>(side(height)), static_cast<int>(side(width))};
}

void scale_all(const TransformContext& context, std::string_view step, Size image, double factor,
               Interpolation interpolation) {
  const Size size = whole_size(context, step, image.height * factor, image.width * factor);
  geometry::apply(geometry::Resize{size, interpolation}, context, step);
}

double factor_to_fit(Size image, Size frame) {
  return std::min(static_cast<double>(frame.height) / image.height, static_cast<double>(frame.width) / image.width);
}

}  // namespace

RandomZoomOut::RandomZoomOut(RandomZoomOutOptions options)
    : BuiltIn("RandomZoomOut", Effect::kGeometry, Motion::kRandom), options_(std::move(options)) {
  checked_range(name(), "side_range", options_.side_range, {"finite and at least 1", 1});
  checked_probability(name(), options_.p);
  check_fill(name(), options_.fill);
}

void RandomZoomOut::apply(TransformContext& context) const {
  const Size image = common_size(context, name());
  if (!context.rng.chance(options_.p)) return;
  const double factor = draw_within(options_.side_range, context.rng);
  const Size canvas = whole_size(context, name(), image.height * factor, image.width * factor);
  const auto left = static_cast<int>((canvas.width - image.width) * context.rng.uniform());
  const auto top = static_cast<int>((canvas.height - image.height) * context.rng.uniform());
  geometry::apply(geometry::Crop{{-left, -top, canvas.width, canvas.height}, options_.fill}, context, name());
}

void RandomZoomOut::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

ScaleJitter::ScaleJitter(Size target, const ScaleJitterOptions& options)
    : BuiltIn("ScaleJitter", Effect::kLazyGeometry, Motion::kRandom),
      target_(checked_size(name(), target)),
      options_(options) {
  checked_range(name(), "scale_range", options.scale_range, kPositive);
}

void ScaleJitter::apply(TransformContext& context) const {
  const Size image = common_size(context, name());
  scale_all(context, name(), image, factor_to_fit(image, target_) * draw_within(options_.scale_range, context.rng),
            options_.interpolation);
}

RandomShortestSize::RandomShortestSize(std::vector<int> min_sizes, const RandomShortestSizeOptions& options)
    : BuiltIn("RandomShortestSize", Effect::kLazyGeometry, min_sizes.size() == 1 ? Motion::kFixed : Motion::kRandom),
      min_sizes_(std::move(min_sizes)),
      options_(options) {
  if (min_sizes_.empty()) fail<ArgumentError>("RandomShortestSize needs at least one min_size.");
  checked_size(name(), std::ranges::min(min_sizes_));
  checked_size(name(), options.max_size.value_or(1));
}

void RandomShortestSize::apply(TransformContext& context) const {
  const Size image = common_size(context, name());
  const double shorter_side = min_sizes_[context.rng.below(min_sizes_.size())];
  double factor = shorter_side / std::min(image.height, image.width);
  if (options_.max_size) factor = std::min(factor, factor_to_fit(image, *options_.max_size));
  scale_all(context, name(), image, factor, options_.interpolation);
}

Letterbox::Letterbox(Size size, LetterboxOptions options)
    : BuiltIn("Letterbox", Effect::kGeometry, Motion::kFixed),
      size_(checked_size(name(), size)),
      options_(std::move(options)) {
  check_fill(name(), options_.fill);
}

void Letterbox::apply(TransformContext& context) const {
  const Size image = common_size(context, name());
  const double factor = options_.scale_up ? factor_to_fit(image, size_) : std::min(factor_to_fit(image, size_), 1.0);
  const Size inner =
      whole_size(context, name(), std::nearbyint(image.height * factor), std::nearbyint(image.width * factor));
  geometry::apply(geometry::Resize{inner, options_.interpolation}, context, name());
  const int left = options_.center ? (size_.width - inner.width) / 2 : 0;
  const int top = options_.center ? (size_.height - inner.height) / 2 : 0;
  geometry::apply(geometry::Crop{{-left, -top, size_.width, size_.height}, options_.fill}, context, name());
}

void Letterbox::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

}  // namespace dlfeed::transforms
