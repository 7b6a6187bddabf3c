#include "dlfeed/transforms/containers.h"

#include <algorithm>
#include <numeric>

#include "transforms/arguments.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

Steps checked_steps(std::string_view step, Steps steps) {
  if (steps.empty()) fail<ArgumentError>("{} needs at least one step.", step);
  return steps;
}

[[noreturn]] void fail_on_inner_views() {
  fail<ArgumentError>("Views must stand directly in a field's list of steps, and only once: not inside another step.");
}

}  // namespace

Compose::Compose(Steps steps) : BuiltIn("Compose"), steps_(std::move(steps)) {}

void Compose::apply(TransformContext& context) const {
  for (const Step& step : steps_) detail::apply_step(step, context);
}

void Compose::check_types(detail::TypeChecker& checker) const { checker.follow(steps_); }

RandomApply::RandomApply(Steps steps, double p)
    : BuiltIn("RandomApply"), steps_(checked_steps(name(), std::move(steps))), p_(checked_probability(name(), p)) {}

void RandomApply::apply(TransformContext& context) const {
  if (!context.rng.chance(p_)) return;
  for (const Step& step : steps_) detail::apply_step(step, context);
}

void RandomApply::check_types(detail::TypeChecker& checker) const {
  p_ == 1 ? checker.follow(steps_) : checker.follow_one_of(name(), {steps_, Steps()});
}

RandomChoice::RandomChoice(Steps steps, std::vector<double> p)
    : BuiltIn("RandomChoice"), steps_(checked_steps(name(), std::move(steps))), running_weights_(std::move(p)) {
  if (running_weights_.empty()) running_weights_.assign(steps_.size(), 1);
  if (running_weights_.size() != steps_.size()) {
    fail<ArgumentError>("RandomChoice has {} steps, but {} weights in p.", steps_.size(), running_weights_.size());
  }
  for (const double weight : running_weights_) checked_number(name(), "p", weight, kNotNegative);
  std::partial_sum(running_weights_.begin(), running_weights_.end(), running_weights_.begin());
  checked_number(name(), "sum of p", running_weights_.back(), kPositive);
}

void RandomChoice::apply(TransformContext& context) const {
  const auto chosen = std::ranges::upper_bound(running_weights_, context.rng.uniform() * running_weights_.back());
  detail::apply_step(steps_[chosen - running_weights_.begin()], context);
}

void RandomChoice::check_types(detail::TypeChecker& checker) const {
  std::vector<Steps> ways;
  for (const Step& step : steps_) ways.push_back({step});
  checker.follow_one_of(name(), ways);
}

Views::Views(std::vector<Steps> views) : BuiltIn("Views"), views_(std::move(views)) {
  if (views_.empty()) fail<ArgumentError>("Views needs at least one list of steps.");
}

// A Program takes it apart, wherever it may stand.
void Views::apply(TransformContext& /*context*/) const { fail_on_inner_views(); }

void Views::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  fail_on_inner_views();
}

bool Compose::is_repeatable() const { return detail::are_repeatable(steps_); }
bool RandomApply::is_repeatable() const { return detail::are_repeatable(steps_); }
bool RandomChoice::is_repeatable() const { return detail::are_repeatable(steps_); }
bool Views::is_repeatable() const { return std::ranges::all_of(views_, detail::are_repeatable); }

}  // namespace dlfeed::transforms
