#pragma once

#include <cstdint>

#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// Augmentation policies, which draw from a list of colour changes, shears, translations and rotations. Masks follow
/// those that move pixels.
namespace dlfeed::transforms {

struct RandAugmentOptions {
  int num_ops = 2;
  /// It must be less than `num_magnitude_bins`.
  int magnitude = 9;
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};
};

class RandAugment final : public detail::BuiltIn {
 public:
  explicit RandAugment(RandAugmentOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  RandAugmentOptions options_;
};

struct TrivialAugmentWideOptions {
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};
};

class TrivialAugmentWide final : public detail::BuiltIn {
 public:
  explicit TrivialAugmentWide(TrivialAugmentWideOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  TrivialAugmentWideOptions options_;
};

/// The dataset that a policy was learned on.
enum class AutoAugmentPolicy : std::uint8_t { kImageNet, kCifar10, kSvhn };

struct AutoAugmentOptions {
  AutoAugmentPolicy policy = AutoAugmentPolicy::kImageNet;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};
};

class AutoAugment final : public detail::BuiltIn {
 public:
  explicit AutoAugment(AutoAugmentOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  AutoAugmentOptions options_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
