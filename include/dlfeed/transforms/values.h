#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dlfeed/dtype.h"
#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps that decode a value, and that give it its final type and shape.
namespace dlfeed::transforms {

enum class DecodeMode : std::uint8_t {
  kRgb,        ///< uint8, HWC.
  kGrey,       ///< uint8, HW: Pillow's "L".
  kUnchanged,  ///< The file's own channels and depth; a palette's indices.
};

struct DecodeOptions {
  DecodeMode mode = DecodeMode::kRgb;
  /// Rotates and mirrors the image as its EXIF orientation says.
  bool exif = false;
};

/// The implied first step of an image field. On a bytes field, it takes the bytes for an image.
class Decode final : public detail::BuiltIn {
 public:
  explicit Decode(const DecodeOptions& options = {}) : BuiltIn("Decode"), options_(options) {}
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  detail::StepStructure structure() const override { return {.needs_pixels = false, .takes_frames = true}; }

 private:
  DecodeOptions options_;
};

/// An option that is not given keeps the value that an earlier transform set: at first float32, and not channels-last.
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
  void check_types(detail::TypeChecker& checker) const override;

 private:
  TensorOptions options_;
};

/// (x - mean) / std, with one value for all channels or one for each. It implies ToTensor where none came before.
class Normalize final : public detail::BuiltIn {
 public:
  Normalize(std::vector<double> mean, std::vector<double> std, const TensorOptions& options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  std::vector<double> mean_;
  std::vector<double> std_;
  TensorOptions options_;
};

/// Changes the dtype and scales nothing. Floats become integers by truncation, held to the type's range; NaN becomes 0.
class Cast final : public detail::BuiltIn {
 public:
  explicit Cast(DType dtype) : BuiltIn("Cast"), dtype_(dtype) {}
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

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
  /// 0 stands for the field's entry in `LoaderOptions::pad_values`, if it has one.
  double value = 0;
};

/// Lengthens an axis at its end. For axis 0, the batch gets `<name>_length`, with the lengths before padding, and
/// `value` also fills each row up to the batch's longest.
class PadTo final : public detail::BuiltIn {
 public:
  explicit PadTo(const PadToOptions& options);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

  detail::StepStructure structure() const override { return {}; }

 private:
  PadToOptions options_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
