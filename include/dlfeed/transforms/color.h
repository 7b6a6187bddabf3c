#pragma once

#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps that change colours. They take grey or RGB images of uint8, and leave masks alone.
namespace dlfeed::transforms {

struct ColorJitterOptions {
  /// Factors, of which 1 changes nothing. torchvision's 0.4 is {0.6, 1.4}.
  Range brightness{1, 1};
  Range contrast{1, 1};
  Range saturation{1, 1};
  /// The shift of the hue, as a fraction of the colour circle: from -0.5 to 0.5.
  Range hue{0, 0};
};

/// Makes its four changes in a random order.
class ColorJitter final : public detail::BuiltIn {
 public:
  explicit ColorJitter(const ColorJitterOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  ColorJitterOptions options_;
};

struct RandomPhotometricDistortOptions {
  /// As those of ColorJitter.
  Range brightness{0.875, 1.125};
  Range contrast{0.5, 1.5};
  Range saturation{0.5, 1.5};
  Range hue{-0.05, 0.05};
  /// The chance of each change.
  double p = 0.5;
};

/// SSD's colours: ColorJitter's four changes, each by chance, and then by chance another order of the channels.
class RandomPhotometricDistort final : public detail::BuiltIn {
 public:
  explicit RandomPhotometricDistort(const RandomPhotometricDistortOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  RandomPhotometricDistortOptions options_;
};

class Grayscale final : public detail::BuiltIn {
 public:
  /// `num_output_channels` is 1 or 3.
  explicit Grayscale(int num_output_channels = 1);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  int channels_;
};

/// Keeps the number of channels.
class RandomGrayscale final : public detail::BuiltIn {
 public:
  explicit RandomGrayscale(double p = 0.1);
  void apply(TransformContext& context) const override;

 private:
  double p_;
};

class GaussianBlur final : public detail::BuiltIn {
 public:
  /// The kernel's sides are odd.
  explicit GaussianBlur(Size kernel_size, Range sigma = {0.1, 2.0});
  void apply(TransformContext& context) const override;

 private:
  Size kernel_size_;
  Range sigma_;
};

/// Inverts the levels from `threshold` up.
class RandomSolarize final : public detail::BuiltIn {
 public:
  explicit RandomSolarize(double threshold, double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double threshold_;
  double p_;
};

/// Keeps the highest `bits` of each level.
class RandomPosterize final : public detail::BuiltIn {
 public:
  explicit RandomPosterize(int bits, double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  int bits_;
  double p_;
};

class RandomAutocontrast final : public detail::BuiltIn {
 public:
  explicit RandomAutocontrast(double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double p_;
};

class RandomEqualize final : public detail::BuiltIn {
 public:
  explicit RandomEqualize(double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double p_;
};

class RandomInvert final : public detail::BuiltIn {
 public:
  explicit RandomInvert(double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double p_;
};

/// A factor of 0 smooths, 1 changes nothing, and more sharpens.
class RandomAdjustSharpness final : public detail::BuiltIn {
 public:
  explicit RandomAdjustSharpness(double sharpness_factor, double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double factor_;
  double p_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
