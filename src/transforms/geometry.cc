#include "transforms/geometry.h"

#include <algorithm>

#include "image/pad.h"

namespace dlfeed::geometry {
namespace {

/// Applies changes to a field that is made of pixels.
class PixelMover {
 public:
  /// Without `may_blend`, each new pixel is the nearest old one.
  PixelMover(detail::Plan& plan, std::string_view step, bool may_blend)
      : plan_(plan), step_(step), may_blend_(may_blend) {}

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
    pad(image, outside, transforms::PaddingMode::kConstant, plan_.fill(step_, crop.fill));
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
    pad(plan_.unscaled_image(step_), extend.padding, extend.mode, nullptr);
  }

  void operator()(const Warp& warp) const {
    plan_.check_size(step_, warp.affine.size.height, warp.affine.size.width);
    const std::uint8_t* const fill = plan_.fill(step_, warp.fill);
    plan_.forget_padding();
    plan_.unscaled_image(step_).warp(warp.affine, allowed(warp.interpolation), fill);
  }

 private:
  static void pad(detail::LazyImage& image, const transforms::Padding& padding, transforms::PaddingMode mode,
                  const std::uint8_t* fill) {
    image = {image::pad(image.pixels(), padding, mode, fill, image.scratch()), image.scratch()};
  }
  image::Interpolation allowed(image::Interpolation wanted) const {
    return may_blend_ ? wanted : image::Interpolation::kNearest;
  }

  detail::Plan& plan_;
  std::string_view step_;
  bool may_blend_;
};

}  // namespace

void apply(const Change& change, const TransformContext& context, std::string_view step) {
  for (detail::Plan* plan : context.plans) {
    switch (plan->role()) {
      case Role::kPlain:
      case Role::kImage:
        std::visit(PixelMover(*plan, step, /*may_blend=*/true), change);
        break;
      case Role::kMask:
        std::visit(PixelMover(*plan, step, /*may_blend=*/false), change);
        break;
    }
  }
}

}  // namespace dlfeed::geometry
