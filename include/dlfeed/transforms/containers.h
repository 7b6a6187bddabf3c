#pragma once

#include <vector>

#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps that hold others. All but Views also work in `batch_transforms`.
namespace dlfeed::transforms {

/// Several steps as one, as for a choice of RandomChoice.
class Compose final : public detail::BuiltIn {
 public:
  explicit Compose(Steps steps);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  bool is_repeatable() const override;

  detail::StepStructure structure() const override { return {.sequence = &steps_}; }
  const Steps& steps() const { return steps_; }

 private:
  Steps steps_;
};

/// Runs all of its steps, or none.
class RandomApply final : public detail::BuiltIn {
 public:
  explicit RandomApply(Steps steps, double p = 0.5);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  bool is_repeatable() const override;
  detail::StepStructure structure() const override { return {}; }

 private:
  Steps steps_;
  double p_;
};

/// Runs one of its steps.
class RandomChoice final : public detail::BuiltIn {
 public:
  /// `p` has a weight for each step, or is empty for equal ones.
  explicit RandomChoice(Steps steps, std::vector<double> p = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  bool is_repeatable() const override;
  detail::StepStructure structure() const override { return {}; }

 private:
  Steps steps_;
  std::vector<double> running_weights_;
};

/// Makes several outputs of a field, each with its own steps and draws, which `Batch::views` gives. Steps before it run
/// once, and those after it on each view. What the views' first crops share of an image is decoded once. A map sees
/// them as `<name>@0`, `<name>@1` and so on.
class Views final : public detail::BuiltIn {
 public:
  explicit Views(std::vector<Steps> views);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  bool is_repeatable() const override;

  detail::StepStructure structure() const override { return {.views = &views_}; }
  const std::vector<Steps>& views() const { return views_; }

 private:
  std::vector<Steps> views_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
