#include "transforms/geometry.h"

#include <algorithm>

#include "core/fail.h"
#include "core/fields.h"
#include "image/pad.h"
#include "transforms/annotations.h"
#include "transforms/coordinates.h"

namespace dlfeed::geometry {
namespace {

/// Applies changes to a field that is made of pixels.
class PixelMover {
 public:
  /// Without `may_blend`, each new pixel is the nearest old one.
  /// With `fills_with_zeros`, the change's own fill does not count.
  PixelMover(detail::Plan& plan, std::string_view step, bool may_blend, bool fills_with_zeros = false)
      : plan_(plan), step_(step), may_blend_(may_blend), fills_with_zeros_(fills_with_zeros) {}

  void operator()(const Crop& crop) const {
    detail::LazyImage& image = plan_.image(step_);
    const image::Rect& window = crop.window;
    // The part of the image that the window shows, or its nearest pixel if it shows none.
    const int left = std::clamp(window.left, 0, image.size().width - 1);
    const int top = std::clamp(window.top, 0, image.size().height - 1);
    const int right = std::clamp(window.left + window.width, left + 1, image.size().width);
    const int bottom = std::clamp(window.top + window.height, top + 1, image.size().height);
    const transforms::Padding outside(std::max(left - window.left, 0), std::max(top - window.top, 0),
                                      std::max(window.left + window.width - right, 0),
                                      std::max(window.top + window.height - bottom, 0));
    plan_.forget_padding();
    image.crop({left, top, right - left, bottom - top});
    if (std::max({outside.left, outside.top, outside.right, outside.bottom}) == 0) return;
    plan_.check_size(step_, std::int64_t{bottom - top} + outside.top + outside.bottom,
                     std::int64_t{right - left} + outside.left + outside.right);
    image.pad(outside, pixel_of(crop.fill));
    image.crop({std::max(window.left - left, 0), std::max(window.top - top, 0), window.width, window.height});
  }

  void operator()(const Resize& resize) const {
    plan_.check_size(step_, resize.size.height, resize.size.width);
    plan_.image(step_).resize(resize.size, allowed(resize.interpolation));
    plan_.forget_padding();
  }

  void operator()(const Flip& flip) const {
    detail::LazyImage& image = plan_.image(step_);
    if (flip.is_vertical) plan_.forget_padding();
    if (flip.happens) flip.is_vertical ? image.flip_vertically() : image.flip_horizontally();
  }

  void operator()(const Extend& extend) const {
    detail::LazyImage& image = plan_.unscaled_image(step_);
    image = {image::pad(image.pixels(), extend.padding, extend.mode, nullptr, image.scratch()), image.scratch()};
  }

  void operator()(const Warp& warp) const {
    plan_.check_size(step_, warp.affine.size.height, warp.affine.size.width);
    const std::uint8_t* const fill = pixel_of(warp.fill);
    plan_.forget_padding();
    plan_.unscaled_image(step_).warp(warp.affine, allowed(warp.interpolation), fill);
  }

 private:
  const std::uint8_t* pixel_of(const transforms::Fill& fill) const {
    return plan_.fill(step_, fills_with_zeros_ ? kZeros : fill);
  }
  image::Interpolation allowed(image::Interpolation wanted) const {
    return may_blend_ ? wanted : image::Interpolation::kNearest;
  }

  detail::Plan& plan_;
  std::string_view step_;
  bool may_blend_;
  bool fills_with_zeros_;
};

void move_instance_masks(const Change& change, image::Size image, detail::Plan& plan, std::string_view step) {
  if (!plan.has_frames()) {
    const Value& masks = plan.value();
    if (masks.kind() != Kind::kArray || !masks.data().empty())
      fail<ArgumentError>("{} needs the masks '{}' as N, H, W, but they are {}.", step, plan.field(), type_of(masks));
    const auto [height, width] = size_after(change, image);
    return plan.set(Value::array(masks.dtype(), {0, height, width}, {}));
  }
  for (detail::Plan& mask : plan.frames()) {
    if (const image::Size size = mask.size(step); size != image) {
      fail<SampleError>("{} needs masks of their image's size, {}x{}, but '{}' has {}x{} pixels.", step, image.width,
                        image.height, plan.field(), size.width, size.height);
    }
    std::visit(PixelMover(mask, step, /*may_blend=*/false, /*fills_with_zeros=*/true), change);
  }
}

template <typename Coordinates>
void move_coordinates(Coordinates coordinates, const Change& change, image::Size image, detail::Plan& plan) {
  coordinates.apply(change, image);
  plan.set(coordinates.value());
}

}  // namespace

image::Size size_after(const Change& change, image::Size image) {
  if (const auto* const crop = std::get_if<Crop>(&change)) return {crop->window.height, crop->window.width};
  if (const auto* const resize = std::get_if<Resize>(&change)) return resize->size;
  if (const auto* const warp = std::get_if<Warp>(&change)) return warp->affine.size;
  if (const auto* const extend = std::get_if<Extend>(&change)) {
    const transforms::Padding& padding = extend->padding;
    return {image.height + padding.top + padding.bottom, image.width + padding.left + padding.right};
  }
  return image;
}

void apply(const Change& change, image::Size image, detail::Plan& plan, std::string_view step) {
  switch (plan.role()) {
    case Role::kPlain:
    case Role::kImage:
      if (!plan.annotation().is_per_box) std::visit(PixelMover(plan, step, /*may_blend=*/true), change);
      return;
    case Role::kMask:
      return plan.annotation().is_per_box ? move_instance_masks(change, image, plan, step)
                                          : std::visit(PixelMover(plan, step, /*may_blend=*/false), change);
    case Role::kBoxes:
      return move_coordinates(detail::boxes_of(plan), change, image, plan);
    case Role::kKeypoints:
      return move_coordinates(detail::keypoints_of(plan), change, image, plan);
  }
}

void apply(const Change& change, const TransformContext& context, std::string_view step) {
  const image::Size image = context.plans.front()->size(step);
  for (detail::Plan* plan : context.plans) apply(change, image, *plan, step);
  if (context.annotations == nullptr) return;
  for (detail::Plan* plan : context.annotations->moving()) apply(change, image, *plan, step);
}

}  // namespace dlfeed::geometry
