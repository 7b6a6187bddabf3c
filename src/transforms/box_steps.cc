// The steps that look at boxes.

#include <algorithm>

#include "dlfeed/transforms/detection.h"
#include "transforms/annotations.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

using geometry::Corners;

/// How often RandomIoUCrop draws a threshold. torchvision has no bound, and can loop for ever.
constexpr int kMostThresholds = 200;

bool has_centre_in(const Corners& box, const image::Rect& crop) {
  const double x = (box.left + box.right) / 2;
  const double y = (box.top + box.bottom) / 2;
  return x > crop.left && x < crop.left + crop.width && y > crop.top && y < crop.top + crop.height;
}

double intersection_over_union(const Corners& box, const image::Rect& crop) {
  const auto overlap = [](double begin, double end, double start, double length) {
    return std::max(std::min(end, start + length) - std::max(begin, start), 0.0);
  };
  const double shared =
      overlap(box.left, box.right, crop.left, crop.width) * overlap(box.top, box.bottom, crop.top, crop.height);
  return shared / (box.width() * box.height() + static_cast<double>(crop.width) * crop.height - shared);
}

std::optional<image::Rect> try_crop(Size image, const geometry::Boxes& boxes, double least_iou,
                                    const RandomIoUCropOptions& options, Rng& rng) {
  image::Rect crop;
  crop.width = static_cast<int>(image.width * draw_within(options.scale, rng));
  crop.height = static_cast<int>(image.height * draw_within(options.scale, rng));
  if (crop.width == 0 || crop.height == 0) return std::nullopt;
  const double ratio = static_cast<double>(crop.width) / crop.height;
  if (ratio < options.aspect_ratio[0] || ratio > options.aspect_ratio[1]) return std::nullopt;
  crop.left = static_cast<int>((image.width - crop.width) * rng.uniform());
  crop.top = static_cast<int>((image.height - crop.height) * rng.uniform());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (has_centre_in(boxes[i], crop) && intersection_over_union(boxes[i], crop) >= least_iou) return crop;
  }
  return std::nullopt;
}

std::optional<image::Rect> draw_iou_crop(Size image, const geometry::Boxes& boxes, const RandomIoUCropOptions& options,
                                         Rng& rng) {
  for (int round = 0; round < kMostThresholds && boxes.size() != 0; ++round) {
    const double least_iou = options.sampler_options[rng.below(options.sampler_options.size())];
    if (least_iou >= 1) break;
    for (int trial = 0; trial < options.trials; ++trial) {
      if (const std::optional<image::Rect> crop = try_crop(image, boxes, least_iou, options, rng)) return crop;
    }
  }
  return std::nullopt;
}

}  // namespace

RandomIoUCrop::RandomIoUCrop(RandomIoUCropOptions options)
    : BuiltIn("RandomIoUCrop", Effect::kLazyGeometry, Motion::kRandom), options_(std::move(options)) {
  checked_range(name(), "scale", options_.scale, kShare);
  checked_range(name(), "aspect ratio", options_.aspect_ratio, kNotNegative);
  checked_number(name(), "trials", options_.trials, kPositive);
  if (options_.sampler_options.empty()) fail<ArgumentError>("RandomIoUCrop needs at least one of sampler_options.");
  for (const double iou : options_.sampler_options) checked_number(name(), "sampler_options", iou, kFinite);
}

void RandomIoUCrop::apply(TransformContext& context) const {
  detail::Plan& plan = detail::Annotations::boxes_in(context, name());
  const geometry::Boxes before = detail::boxes_of(plan);
  const std::optional<image::Rect> crop = draw_iou_crop(common_size(context, name()), before, options_, context.rng);
  if (!crop) return;
  geometry::apply(geometry::Crop{*crop}, context, name());
  geometry::Boxes after = detail::boxes_of(plan);
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (!has_centre_in(before[i], *crop)) after.set(i, {});
  }
  plan.set(after.value());
}

void RandomIoUCrop::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_boxes(name());
}

SanitizeBoundingBoxes::SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options)
    : BuiltIn("SanitizeBoundingBoxes"), options_(options) {
  checked_number(name(), "min_size", options.min_size, kNotNegative);
  checked_number(name(), "min_area", options.min_area, kNotNegative);
}

void SanitizeBoundingBoxes::apply(TransformContext& context) const {
  // A box that was clamped to the edge can lie this far beyond it, by the rounding of floats.
  constexpr double kRounding = 1e-3;
  const geometry::Boxes boxes = detail::boxes_of(detail::Annotations::boxes_in(context, name()));
  const Size image = common_size(context, name());
  const std::span<bool> kept = context.scratch.allocate<bool>(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Corners box = boxes[i];
    const bool is_inside =
        std::min({box.left, box.top, image.width - box.right, image.height - box.bottom}) >= -kRounding;
    kept[i] = is_inside && box.width() >= options_.min_size && box.height() >= options_.min_size &&
              box.width() * box.height() >= options_.min_area;
  }
  context.annotations->keep_boxes(kept);
}

void SanitizeBoundingBoxes::check_types(detail::TypeChecker& checker) const {
  checker.expect_images(name());
  checker.expect_boxes(name());
  checker.removes_boxes = true;
}

void ClampBoundingBoxes::apply(TransformContext& context) const {
  const Size image = common_size(context, name());
  geometry::apply(geometry::Crop{{0, 0, image.width, image.height}}, image,
                  detail::Annotations::boxes_in(context, name()), name());
}

void ClampBoundingBoxes::check_types(detail::TypeChecker& checker) const {
  checker.expect_images(name());
  checker.expect_boxes(name());
}

}  // namespace dlfeed::transforms
