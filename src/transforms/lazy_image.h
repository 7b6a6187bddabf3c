#pragma once

#include <optional>

#include "image/decode.h"
#include "image/geometry.h"
#include "image/target.h"

namespace dlfeed::detail {

/// An image with geometry that has been asked for but not yet done. Crops, flips and one resize cost nothing until the
/// pixels are needed; then only the region that shows is decoded.
class LazyImage {
 public:
  /// `mode` is RGB or grey.
  LazyImage(const image::Encoded& encoded, image::DecodeMode mode, Scratch& scratch);
  LazyImage(const image::Pixels& pixels, Scratch& scratch);

  image::Size size() const { return geometry_.size(); }
  int channels() const { return source_.channels; }
  DType dtype() const { return source_.dtype; }

  /// `rect` lies within `size`.
  void crop(const image::Rect& rect);
  void resize(image::Size to, image::Interpolation interpolation);
  void flip_horizontally() { geometry_.x.flip(); }
  void flip_vertically() { geometry_.y.flip(); }

  /// Does the work so far, in scratch memory.
  const image::Pixels& pixels();

  /// Does it straight into `target`.
  void write(const image::Target& target) const;

 private:
  image::DecodeMode mode() const { return channels() == 3 ? image::DecodeMode::kRgb : image::DecodeMode::kGrey; }

  std::optional<image::Encoded> encoded_;
  image::Pixels source_;  // While `encoded_` is set, only its channels and dtype.
  image::Geometry geometry_;
  Scratch* scratch_;
};

}  // namespace dlfeed::detail
