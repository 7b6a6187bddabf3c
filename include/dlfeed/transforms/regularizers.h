#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps that hide a part of an image, or mix it with another.
namespace dlfeed::transforms {

struct RandomErasingOptions {
  double p = 0.5;
  /// The rectangle's share of the area.
  Range scale{0.02, 0.33};
  /// The rectangle's height over its width.
  Range ratio{0.3, 3.3};
  /// One value for all channels, or one for each. With none, each is drawn from a standard normal, which needs floats.
  std::vector<double> value{0};
};

/// Its usual place is after Normalize. It leaves masks alone.
class RandomErasing final : public detail::BuiltIn {
 public:
  explicit RandomErasing(RandomErasingOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  RandomErasingOptions options_;
};

/// The options of MixUp and CutMix. A loader with either delivers its labels as float32, with a probability for each
/// class, also in a batch that is not mixed. Labels that have a class axis already are taken as they are.
struct MixOptions {
  /// Each batch's mixing weight is drawn from Beta(alpha, alpha).
  double alpha = 1;
  /// By default the number of the dataset's classes.
  std::optional<std::int64_t> num_classes{};
  /// The field to mix. By default "image", or else the only field beside the label.
  std::string image{};
  std::string label = "label";
  /// The share of each label, from 0 to 1, that is spread evenly over all classes, as in PyTorch's `cross_entropy`.
  double label_smoothing = 0;
};

/// For `batch_transforms`. It blends each row with the one before it, and the first with the last.
class MixUp final : public detail::BuiltIn {
 public:
  explicit MixUp(MixOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  MixOptions options_;
};

/// For `batch_transforms`. It gives each row a rectangle of the one before it, and the labels their shares of the area.
class CutMix final : public detail::BuiltIn {
 public:
  explicit CutMix(MixOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  MixOptions options_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
