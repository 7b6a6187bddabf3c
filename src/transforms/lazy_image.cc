#include "transforms/lazy_image.h"

#include "image/render.h"

namespace dlfeed::detail {

LazyImage::LazyImage(const image::Encoded& encoded, image::DecodeMode mode, Scratch& scratch)
    : encoded_(encoded),
      source_{.channels = mode == image::DecodeMode::kRgb ? 3 : 1},
      geometry_(encoded.size()),
      scratch_(&scratch) {}

LazyImage::LazyImage(const image::Pixels& pixels, Scratch& scratch)
    : source_(pixels), geometry_(pixels.size()), scratch_(&scratch) {}

void LazyImage::crop(const image::Rect& rect) {
  geometry_.x.crop(rect.left, rect.width);
  geometry_.y.crop(rect.top, rect.height);
}

void LazyImage::resize(image::Size to, image::Interpolation interpolation) {
  if (to.width == size().width && to.height == size().height) return;
  // Two resizes are not one: the first rounds to whole levels.
  if (geometry_.is_resized()) pixels();
  geometry_.x.resize(to.width);
  geometry_.y.resize(to.height);
  // A blend of a palette's indices would mean nothing.
  geometry_.interpolation = source_.color == image::Color::kPalette ? image::Interpolation::kNearest : interpolation;
}

const image::Pixels& LazyImage::pixels() {
  const image::Renderer renderer(geometry_, *scratch_);
  const image::Rect region = renderer.region();
  source_ = renderer.render(encoded_ ? encoded_->decode(mode(), region, *scratch_) : source_.crop(region));
  encoded_.reset();
  geometry_ = image::Geometry(source_.size());
  return source_;
}

void LazyImage::write(const image::Target& target) const {
  const image::Renderer renderer(geometry_, *scratch_);
  encoded_ ? renderer.render(*encoded_, mode(), target) : renderer.render(source_.crop(renderer.region()), target);
}

}  // namespace dlfeed::detail
