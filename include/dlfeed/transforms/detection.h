#pragma once

#include <optional>
#include <vector>

#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps of recipes for detection. Those that need boxes stand under a key with the image and its boxes.
namespace dlfeed::transforms {

struct RandomIoUCropOptions {
  /// The crop's share of the width, and of the height.
  Range scale{0.3, 1.0};
  /// The crop's width over its height.
  Range aspect_ratio{0.5, 2.0};
  /// It draws one of these, as the least IoU that some box must have with the crop. With 1 or more it does not crop.
  std::vector<double> sampler_options{0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0};
  int trials = 40;
};

/// SSD's crop. Boxes whose centre it leaves out become empty, for SanitizeBoundingBoxes to remove. An image with no
/// box, or none that a crop could satisfy, stays whole.
class RandomIoUCrop final : public detail::BuiltIn {
 public:
  explicit RandomIoUCrop(RandomIoUCropOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  RandomIoUCropOptions options_;
};

struct RandomZoomOutOptions {
  Fill fill{};
  /// By how much the sides grow.
  Range side_range{1.0, 4.0};
  double p = 0.5;
};

/// Puts the image anywhere on a larger canvas.
class RandomZoomOut final : public detail::BuiltIn {
 public:
  explicit RandomZoomOut(RandomZoomOutOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  RandomZoomOutOptions options_;
};

struct ScaleJitterOptions {
  Range scale_range{0.1, 2.0};
  Interpolation interpolation = Interpolation::kBilinear;
};

/// Resizes to a random multiple of the size at which the image just fits into `target`.
class ScaleJitter final : public detail::BuiltIn {
 public:
  explicit ScaleJitter(Size target, const ScaleJitterOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  Size target_;
  ScaleJitterOptions options_;
};

struct RandomShortestSizeOptions {
  /// Bounds the longer side.
  std::optional<int> max_size{};
  Interpolation interpolation = Interpolation::kBilinear;
};

/// Resizes the shorter side to one of `min_sizes`.
class RandomShortestSize final : public detail::BuiltIn {
 public:
  explicit RandomShortestSize(std::vector<int> min_sizes, const RandomShortestSizeOptions& options = {});
  void apply(TransformContext& context) const override;

 private:
  std::vector<int> min_sizes_;
  RandomShortestSizeOptions options_;
};

struct LetterboxOptions {
  Fill fill{};
  Interpolation interpolation = Interpolation::kBilinear;
  /// False puts the image at the top left.
  bool center = true;
  /// False only shrinks.
  bool scale_up = true;
};

/// Resizes the image to fit into `size`, with its aspect ratio, and pads it to that size.
class Letterbox final : public detail::BuiltIn {
 public:
  explicit Letterbox(Size size, LetterboxOptions options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

 private:
  Size size_;
  LetterboxOptions options_;
};

struct SanitizeBoundingBoxesOptions {
  double min_size = 1;
  double min_area = 1;
};

/// Removes the boxes that are too small or reach outside the image, with their rows of the fields in `per_box`.
class SanitizeBoundingBoxes final : public detail::BuiltIn {
 public:
  explicit SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options = {});
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

  detail::StepStructure structure() const override { return {.needs_pixels = false, .takes_frames = true}; }

 private:
  SanitizeBoundingBoxesOptions options_;
};

/// Cuts boxes back to their image. Crops and warps do that themselves.
class ClampBoundingBoxes final : public detail::BuiltIn {
 public:
  ClampBoundingBoxes() : BuiltIn("ClampBoundingBoxes") {}
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

  detail::StepStructure structure() const override { return {.needs_pixels = false, .takes_frames = true}; }
};

/// Has the batch pad the key's images and masks, below and on the right, to its largest height and width, rounded up to
/// a multiple. They are padded with their `pad_values`, and `<name>_size` has each row's own height and width.
class PadToLargest final : public detail::BuiltIn {
 public:
  explicit PadToLargest(int multiple = 1);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;

  detail::StepStructure structure() const override { return {}; }

 private:
  int multiple_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
