#include "dlfeed/transforms/color.h"

#include <algorithm>
#include <array>

#include "image/filters.h"
#include "image/tone.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"
#include "transforms/operation.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

// 255 times as much still fits the kernels' integers.
constexpr Bounds kFactor = {"from 0 to a million", 0, 1e6};

struct ColorChange {
  Operation operation;
  double amount;
};

template <typename Options>
Options checked_color_ranges(std::string_view step, const Options& options) {
  checked_range(step, "brightness", options.brightness, kFactor);
  checked_range(step, "contrast", options.contrast, kFactor);
  checked_range(step, "saturation", options.saturation, kFactor);
  checked_range(step, "hue", options.hue, {"from -0.5 to 0.5", -0.5, 0.5});
  return options;
}

void recolor_by_chance(TransformContext& context, std::string_view step, double p, Operation operation,
                       double amount = 0) {
  recolor_all(context, step, context.rng.chance(p),
              [&](detail::LazyImage& image) { recolor(image, operation, amount); });
}

void make_grey(detail::LazyImage& image, int channels) {
  if (image.channels() == 1 && channels == 1) return;
  image = {image::grey_of(image.planes(), channels, image.scratch()), image.scratch()};
}

}  // namespace

ColorJitter::ColorJitter(const ColorJitterOptions& options)
    : BuiltIn("ColorJitter", Effect::kColor), options_(checked_color_ranges(name(), options)) {}

void ColorJitter::apply(TransformContext& context) const {
  Rng& rng = context.rng;
  // Even no turn of the hue rounds the colours.
  const bool turns = options_.hue != Range{0, 0};
  std::array<ColorChange, 4> changes = {
      {{Operation::kBrightness, draw_within(options_.brightness, rng)},
       {Operation::kContrast, draw_within(options_.contrast, rng)},
       {Operation::kSaturation, draw_within(options_.saturation, rng)},
       {turns ? Operation::kHue : Operation::kIdentity, draw_within(options_.hue, rng)}}};
  for (int last = 3; last > 0; --last) std::swap(changes[last], changes[draw_up_to(last, rng)]);
  recolor_all(context, name(), true, [&](detail::LazyImage& image) {
    for (const ColorChange& change : changes) recolor(image, change.operation, change.amount);
  });
}

RandomPhotometricDistort::RandomPhotometricDistort(const RandomPhotometricDistortOptions& options)
    : BuiltIn("RandomPhotometricDistort", Effect::kColor), options_(checked_color_ranges(name(), options)) {
  checked_probability(name(), options.p);
}

void RandomPhotometricDistort::apply(TransformContext& context) const {
  Rng& rng = context.rng;
  const auto draw = [&](Operation operation, const Range& range) {
    return rng.chance(options_.p) ? ColorChange{operation, draw_within(range, rng)}
                                  : ColorChange{Operation::kIdentity, 0};
  };
  std::array changes = {draw(Operation::kBrightness, options_.brightness),
                        draw(Operation::kContrast, options_.contrast),
                        draw(Operation::kSaturation, options_.saturation), draw(Operation::kHue, options_.hue)};
  const bool has_contrast_last = rng.chance(0.5);
  if (has_contrast_last) std::rotate(changes.begin() + 1, changes.begin() + 2, changes.end());
  // The channel that each one changes places with, in a Fisher-Yates shuffle.
  std::array partners = {0, 1, 2};
  if (rng.chance(options_.p)) partners = {0, draw_up_to(1, rng), draw_up_to(2, rng)};
  recolor_all(context, name(), true, [&](detail::LazyImage& image) {
    for (const ColorChange& change : changes) recolor(image, change.operation, change.amount);
    for (int c = image.channels() - 1; c > 0; --c) {
      if (partners[c] == c) continue;
      const image::Planes& planes = image.planes();
      std::swap_ranges(planes.plane(c), planes.plane(c) + planes.area(), planes.plane(partners[c]));
    }
  });
}

Grayscale::Grayscale(int num_output_channels) : BuiltIn("Grayscale", Effect::kColor), channels_(num_output_channels) {
  if (channels_ != 1 && channels_ != 3) fail<ArgumentError>("Grayscale gives 1 or 3 channels, not {}.", channels_);
}

void Grayscale::apply(TransformContext& context) const {
  recolor_all(context, name(), true, [&](detail::LazyImage& image) { make_grey(image, channels_); });
}

void Grayscale::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  for (detail::FieldType& field : checker.fields) {
    if (!detail::is_annotation(field.role)) field.channels = channels_;
  }
}

RandomGrayscale::RandomGrayscale(double p)
    : BuiltIn("RandomGrayscale", Effect::kColor), p_(checked_probability(name(), p)) {}

void RandomGrayscale::apply(TransformContext& context) const {
  recolor_all(context, name(), context.rng.chance(p_),
              [](detail::LazyImage& image) { make_grey(image, image.channels()); });
}

GaussianBlur::GaussianBlur(Size kernel_size, Range sigma)
    : BuiltIn("GaussianBlur", Effect::kColor),
      kernel_size_(checked_size(name(), kernel_size)),
      sigma_(checked_range(name(), "sigma", sigma, kPositive)) {
  if (kernel_size.width % 2 == 0 || kernel_size.height % 2 == 0) {
    fail<ArgumentError>("GaussianBlur's kernel_size must be odd, but is {}x{}.", kernel_size.width, kernel_size.height);
  }
}

void GaussianBlur::apply(TransformContext& context) const {
  const double sigma = draw_within(sigma_, context.rng);
  recolor_all(context, name(), true, [&](detail::LazyImage& image) {
    image = {image::blur(image.planes(), kernel_size_, sigma, context.scratch), context.scratch};
  });
}

RandomSolarize::RandomSolarize(double threshold, double p)
    : BuiltIn("RandomSolarize", Effect::kColor),
      threshold_(checked_number(name(), "threshold", threshold, {"a level from 0 to 256", 0, 256})),
      p_(checked_probability(name(), p)) {}

void RandomSolarize::apply(TransformContext& context) const {
  recolor_by_chance(context, name(), p_, Operation::kSolarize, threshold_);
}

RandomPosterize::RandomPosterize(int bits, double p)
    : BuiltIn("RandomPosterize", Effect::kColor), bits_(bits), p_(checked_probability(name(), p)) {
  checked_number(name(), "bits", bits, {"from 0 to 8", 0, 8});
}

void RandomPosterize::apply(TransformContext& context) const {
  recolor_by_chance(context, name(), p_, Operation::kPosterize, bits_);
}

RandomAutocontrast::RandomAutocontrast(double p)
    : BuiltIn("RandomAutocontrast", Effect::kColor), p_(checked_probability(name(), p)) {}

void RandomAutocontrast::apply(TransformContext& context) const {
  recolor_by_chance(context, name(), p_, Operation::kAutocontrast);
}

RandomEqualize::RandomEqualize(double p)
    : BuiltIn("RandomEqualize", Effect::kColor), p_(checked_probability(name(), p)) {}

void RandomEqualize::apply(TransformContext& context) const {
  recolor_by_chance(context, name(), p_, Operation::kEqualize);
}

RandomInvert::RandomInvert(double p) : BuiltIn("RandomInvert", Effect::kColor), p_(checked_probability(name(), p)) {}

void RandomInvert::apply(TransformContext& context) const {
  recolor_by_chance(context, name(), p_, Operation::kInvert);
}

RandomAdjustSharpness::RandomAdjustSharpness(double sharpness_factor, double p)
    : BuiltIn("RandomAdjustSharpness", Effect::kColor),
      factor_(checked_number(name(), "sharpness_factor", sharpness_factor, kFactor)),
      p_(checked_probability(name(), p)) {}

void RandomAdjustSharpness::apply(TransformContext& context) const {
  recolor_by_chance(context, name(), p_, Operation::kSharpness, factor_);
}

}  // namespace dlfeed::transforms
