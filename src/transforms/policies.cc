#include "dlfeed/transforms/policies.h"

#include <cmath>

#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"
#include "transforms/learned_policies.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

/// What the highest level of each operation comes to.
struct Strengths {
  double slope;
  /// In pixels; with 0, a share of the side.
  double shift;
  double degrees;
  double change;
  double bits_lost;
};

constexpr Strengths kUsual = {0.3, 0, 30, 0.9, 4};
constexpr Strengths kWide = {0.99, 32, 135, 0.99, 6};
constexpr double kShiftShare = 150.0 / 331.0;

struct Level {
  /// As torch.linspace has it in float32. Its rounding shows, because shifts are cut to whole pixels.
  double between(double lowest, double highest) const {
    const auto first = static_cast<float>(lowest);
    const auto last = static_cast<float>(highest);
    const double step = (last - first) / static_cast<float>(of - 1);
    return static_cast<float>(number < of / 2 ? first + step * number : last - step * (of - 1 - number));
  }

  int number;
  int of;
};

double amount_of(Operation operation, Level level, double sign, const Strengths& strengths, Size size) {
  using enum Operation;
  switch (operation) {
    case kShearX:
    case kShearY:
      return sign * level.between(0, strengths.slope);
    case kTranslateX:
    case kTranslateY: {
      const int side = operation == kTranslateX ? size.width : size.height;
      return sign * level.between(0, strengths.shift != 0 ? strengths.shift : kShiftShare * side);
    }
    case kRotate:
      return sign * level.between(0, strengths.degrees);
    case kPosterize:
      return 8 - std::nearbyint(static_cast<float>(level.number) /
                                static_cast<float>((level.of - 1) / strengths.bits_lost));
    case kSolarize:
      return level.between(255, 0);
    default:
      return 1 + sign * level.between(0, strengths.change);
  }
}

/// Draws which way the operation goes. `options` have the interpolation and the fill.
template <typename Options>
void operate(TransformContext& context, std::string_view step, Operation operation, Level level,
             const Strengths& strengths, const Options& options) {
  const Size size = common_size(context, step);
  const double amount = amount_of(operation, level, context.rng.chance(0.5) ? -1 : 1, strengths, size);
  const bool moves = moves_pixels(operation);
  recolor_all(context, step, !moves, [&](detail::LazyImage& image) { recolor(image, operation, amount); });
  if (moves)
    geometry::apply(geometry::Warp{affine_of(operation, amount, size), options.interpolation, options.fill}, context,
                    step);
}

Operation draw_operation(Rng& rng) {
  return static_cast<Operation>(draw_up_to(static_cast<int>(Operation::kEqualize), rng));
}

void check_bins(std::string_view step, int bins) {
  if (bins < 2) fail<ArgumentError>("{} needs at least 2 for num_magnitude_bins, but got {}.", step, bins);
}

}  // namespace

RandAugment::RandAugment(RandAugmentOptions options)
    : BuiltIn("RandAugment", Effect::kColor, Motion::kRandom), options_(std::move(options)) {
  checked_number(name(), "num_ops", options_.num_ops, kNotNegative);
  check_bins(name(), options_.num_magnitude_bins);
  checked_number(name(), "magnitude", options_.magnitude,
                 {"from 0 to num_magnitude_bins - 1", 0, options_.num_magnitude_bins - 1.0});
  check_fill(name(), options_.fill);
}

void RandAugment::apply(TransformContext& context) const {
  for (int i = 0; i < options_.num_ops; ++i) {
    operate(context, name(), draw_operation(context.rng), {options_.magnitude, options_.num_magnitude_bins}, kUsual,
            options_);
  }
}

void RandAugment::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

TrivialAugmentWide::TrivialAugmentWide(TrivialAugmentWideOptions options)
    : BuiltIn("TrivialAugmentWide", Effect::kColor, Motion::kRandom), options_(std::move(options)) {
  check_bins(name(), options_.num_magnitude_bins);
  check_fill(name(), options_.fill);
}

void TrivialAugmentWide::apply(TransformContext& context) const {
  const Operation operation = draw_operation(context.rng);
  const int bins = options_.num_magnitude_bins;
  operate(context, name(), operation, {draw_up_to(bins - 1, context.rng), bins}, kWide, options_);
}

void TrivialAugmentWide::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

AutoAugment::AutoAugment(AutoAugmentOptions options)
    : BuiltIn("AutoAugment", Effect::kColor, Motion::kRandom), options_(std::move(options)) {
  check_fill(name(), options_.fill);
}

void AutoAugment::apply(TransformContext& context) const {
  const learned::Policy& policy = options_.policy == AutoAugmentPolicy::kImageNet  ? learned::kImageNet
                                  : options_.policy == AutoAugmentPolicy::kCifar10 ? learned::kCifar10
                                                                                   : learned::kSvhn;
  for (const learned::Move& move : policy[context.rng.below(policy.size())]) {
    const Operation operation = context.rng.chance(move.p) ? move.operation : Operation::kIdentity;
    operate(context, name(), operation, {move.level, learned::kLevels}, kUsual, options_);
  }
}

void AutoAugment::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

}  // namespace dlfeed::transforms
