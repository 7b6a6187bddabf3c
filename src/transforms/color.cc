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
    : BuiltIn("ColorJitter", Effect::kColor), options_(options) {
  checked_range(name(), "brightness", options.brightness, kFactor);
  checked_range(name(), "contrast", options.contrast, kFactor);
  checked_range(name(), "saturation", options.saturation, kFactor);
  checked_range(name(), "hue", options.hue, {"from -0.5 to 0.5", -0.5, 0.5});
}

void ColorJitter::apply(TransformContext& context) const {
  struct Change {
    Operation operation;
    double amount;
  };
  Rng& rng = context.rng;
  // Even no turn of the hue rounds the colours.
  const bool turns = options_.hue != Range{0, 0};
  std::array<Change, 4> changes = {{{Operation::kBrightness, draw_within(options_.brightness, rng)},
                                    {Operation::kContrast, draw_within(options_.contrast, rng)},
                                    {Operation::kSaturation, draw_within(options_.saturation, rng)},
                                    {turns ? Operation::kHue : Operation::kIdentity, draw_within(options_.hue, rng)}}};
  for (int last = 3; last > 0; --last) std::swap(changes[last], changes[draw_up_to(last, rng)]);
  recolor_all(context, name(), true, [&](detail::LazyImage& image) {
    for (const Change& change : changes) recolor(image, change.operation, change.amount);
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
