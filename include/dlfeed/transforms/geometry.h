#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps that move pixels. They take images and HW or HWC arrays of any dtype.
namespace dlfeed::transforms {

struct ResizeOptions {
  Interpolation interpolation = Interpolation::kBilinear;
  /// Bounds the longer side, where only the shorter one is given.
  std::optional<int> max_size{};
};

class Resize final : public detail::BuiltIn {
 public:
  /// Keeps the aspect ratio.
  explicit Resize(int shorter_side, const ResizeOptions& options = {});
  explicit Resize(Size size, const ResizeOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  Size size_;
  bool keeps_ratio_;
  ResizeOptions options_;
};

struct RandomResizeOptions {
  Interpolation interpolation = Interpolation::kBilinear;
};

/// Draws the shorter side, from `min_size` up to but not including `max_size`.
class RandomResize final : public detail::BuiltIn {
 public:
  RandomResize(int min_size, int max_size, const RandomResizeOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  int min_size_;
  int max_size_;
  RandomResizeOptions options_;
};

/// Pads with zeros where the image is smaller.
class CenterCrop final : public detail::BuiltIn {
 public:
  explicit CenterCrop(Size size);
  void apply(TransformContext& context) const override;

 private:
  Size size_;
};

struct PadOptions {
  Fill fill{};
  PaddingMode padding_mode = PaddingMode::kConstant;
};

/// Negative padding crops.
class Pad final : public detail::BuiltIn {
 public:
  explicit Pad(Padding padding, PadOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  Padding padding_;
  PadOptions options_;
};

struct RandomCropOptions {
  Padding padding{};
  /// Without it, an image smaller than the crop is an error.
  bool pad_if_needed = false;
  Fill fill{};
  PaddingMode padding_mode = PaddingMode::kConstant;
};

class RandomCrop final : public detail::BuiltIn {
 public:
  explicit RandomCrop(Size size, RandomCropOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  Size size_;
  RandomCropOptions options_;
};

struct RandomResizedCropOptions {
  /// The crop's share of the area.
  Range scale{0.08, 1.0};
  /// The crop's width over its height.
  Range ratio{3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = Interpolation::kBilinear;
};

class RandomResizedCrop final : public detail::BuiltIn {
 public:
  struct Crop {
    int top;
    int left;
    int height;
    int width;
  };

  explicit RandomResizedCrop(Size size, const RandomResizedCropOptions& options = {});
  void apply(TransformContext& context) const override;

  /// The crop that `apply` takes from an image of this size.
  Crop draw(Size image, Rng& rng) const;

 private:
  Size size_;
  RandomResizedCropOptions options_;
};

/// Two keypoints of an object that a mirror image exchanges, such as the left eye and the right.
using KeypointPair = std::array<std::size_t, 2>;

struct FlipOptions {
  std::vector<KeypointPair> keypoint_pairs{};
};

class RandomHorizontalFlip final : public detail::BuiltIn {
 public:
  explicit RandomHorizontalFlip(double p = 0.5, FlipOptions options = {});
  void apply(TransformContext& context) const override;

 private:
  double p_;
  FlipOptions options_;
};

class RandomVerticalFlip final : public detail::BuiltIn {
 public:
  explicit RandomVerticalFlip(double p = 0.5, FlipOptions options = {});
  void apply(TransformContext& context) const override;

 private:
  double p_;
  FlipOptions options_;
};

struct RandomRotationOptions {
  Interpolation interpolation = Interpolation::kNearest;
  /// Makes the result large enough for all of the image.
  bool expand = false;
  /// x and y, from the top left corner. By default the middle.
  std::optional<std::array<double, 2>> center{};
  Fill fill{};
};

/// Rotates counter-clockwise.
class RandomRotation final : public detail::BuiltIn {
 public:
  explicit RandomRotation(Range degrees, RandomRotationOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  Range degrees_;
  RandomRotationOptions options_;
};

struct RandomAffineOptions {
  /// The largest shifts, as shares of the width and of the height.
  std::array<double, 2> translate{0, 0};
  Range scale{1, 1};
  /// The shears are in degrees.
  Range shear_x{0, 0};
  Range shear_y{0, 0};
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill{};
  std::optional<std::array<double, 2>> center{};
};

/// Rotates clockwise, as torchvision's does.
class RandomAffine final : public detail::BuiltIn {
 public:
  explicit RandomAffine(Range degrees, RandomAffineOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  Range degrees_;
  RandomAffineOptions options_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
