#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dlfeed/dtype.h"
#include "dlfeed/transform.h"

/// The steps that dlfeed brings. Those that torchvision has too take its arguments, and give its results on Pillow
/// images. Constructors throw ArgumentError for arguments that cannot work.
namespace dlfeed::transforms {

enum class Interpolation : std::uint8_t { kNearest, kBilinear, kBicubic };

struct Size {
  Size(int side) : height(side), width(side) {}
  Size(int rows, int columns) : height(rows), width(columns) {}

  int height;
  int width;
};

namespace detail {
/// Marks the steps that depend on nothing but their context, so that workers may run them for an epoch that never
/// comes.
class BuiltIn : public Transform {};
}  // namespace detail

enum class DecodeMode : std::uint8_t {
  kRgb,        ///< uint8, HWC.
  kGrey,       ///< uint8, HW: Pillow's "L".
  kUnchanged,  ///< The file's own channels and depth; a palette's indices.
};

struct DecodeOptions {
  DecodeMode mode = DecodeMode::kRgb;
  /// Turn the image as its EXIF orientation says.
  bool exif = false;
};

/// The implied first step of an image field. On a bytes field, it takes the bytes for an image.
class Decode final : public detail::BuiltIn {
 public:
  explicit Decode(const DecodeOptions& options = {}) : options_(options) {}
  void apply(TransformContext& context) const override;

 private:
  DecodeOptions options_;
};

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

/// Pads with zeros where the image is smaller.
class CenterCrop final : public detail::BuiltIn {
 public:
  explicit CenterCrop(Size size);
  void apply(TransformContext& context) const override;

 private:
  Size size_;
};

enum class PaddingMode : std::uint8_t { kConstant, kEdge, kReflect, kSymmetric };

struct Padding {
  Padding(int all = 0) : Padding(all, all) {}
  Padding(int sides, int ends) : Padding(sides, ends, sides, ends) {}
  Padding(int on_left, int on_top, int on_right, int on_bottom)
      : left(on_left), top(on_top), right(on_right), bottom(on_bottom) {}

  int left;
  int top;
  int right;
  int bottom;
};

struct RandomCropOptions {
  Padding padding{};
  /// Without it, an image smaller than the crop is an error.
  bool pad_if_needed = false;
  /// One value for all channels, or one for each.
  std::vector<double> fill{0};
  PaddingMode padding_mode = PaddingMode::kConstant;
};

class RandomCrop final : public detail::BuiltIn {
 public:
  explicit RandomCrop(Size size, RandomCropOptions options = {});
  void apply(TransformContext& context) const override;

 private:
  Size size_;
  RandomCropOptions options_;
};

struct RandomResizedCropOptions {
  /// The range of the crop's share of the area.
  std::array<double, 2> scale{0.08, 1.0};
  /// The range of its width over its height.
  std::array<double, 2> ratio{3.0 / 4.0, 4.0 / 3.0};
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

class RandomHorizontalFlip final : public detail::BuiltIn {
 public:
  explicit RandomHorizontalFlip(double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double p_;
};

class RandomVerticalFlip final : public detail::BuiltIn {
 public:
  explicit RandomVerticalFlip(double p = 0.5);
  void apply(TransformContext& context) const override;

 private:
  double p_;
};

/// What is not given stays as an earlier step left it: at first float32, and not channels-last.
struct TensorOptions {
  /// float32, float16 or bfloat16. ToTensor also takes uint8, and then keeps the levels as they are.
  std::optional<DType> dtype{};
  /// The shape is CHW either way; this lays the batch's memory out as HWC.
  std::optional<bool> channels_last{};
};

/// HW or HWC to CHW floats. It divides uint8 by 255 and uint16 by 65535, and scales nothing else.
class ToTensor final : public detail::BuiltIn {
 public:
  explicit ToTensor(const TensorOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  TensorOptions options_;
};

/// (x - mean) / std, with one value for all channels or one for each. It implies ToTensor where none came before.
class Normalize final : public detail::BuiltIn {
 public:
  Normalize(std::vector<double> mean, std::vector<double> std, const TensorOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  std::vector<double> mean_;
  std::vector<double> std_;
  TensorOptions options_;
};

/// Changes the dtype and scales nothing. Floats become integers by truncation, held to the type's range; NaN becomes 0.
class Cast final : public detail::BuiltIn {
 public:
  explicit Cast(DType dtype) : dtype_(dtype) {}
  void apply(TransformContext& context) const override;

 private:
  DType dtype_;
};

/// Give `length` or `multiple`.
struct PadToOptions {
  /// A longer array is an error: nothing is cut off.
  std::optional<std::int64_t> length{};
  std::optional<std::int64_t> multiple{};
  /// Negative axes count from the last.
  int axis = 0;
  double value = 0;
};

/// Lengthens an axis at its end. For axis 0, the batch gets `<name>_length`, with the lengths before padding, and
/// `value` also fills each row up to the batch's longest.
class PadTo final : public detail::BuiltIn {
 public:
  explicit PadTo(const PadToOptions& options);
  void apply(TransformContext& context) const override;

 private:
  PadToOptions options_;
};

}  // namespace dlfeed::transforms
