#pragma once

#include <array>
#include <optional>
#include <span>

#include "image/affine.h"
#include "image/decode.h"
#include "image/geometry.h"
#include "image/planes.h"
#include "image/tables.h"

namespace dlfeed::detail {

/// An image with work that has been asked for but not yet done. Crops, flips, one resize and any number of tables cost
/// nothing until the pixels are needed; then only the region that shows is decoded.
class LazyImage {
 public:
  /// `mode` is RGB or grey.
  LazyImage(const image::Encoded& encoded, image::DecodeMode mode, Scratch& scratch);
  LazyImage(const image::Pixels& pixels, Scratch& scratch);
  /// Takes them over.
  LazyImage(const image::Planes& planes, Scratch& scratch);

  image::Size size() const { return geometry_.size(); }
  /// Only its channels, dtype and colour count.
  const image::Pixels& type() const { return source_; }
  int channels() const { return source_.channels; }
  DType dtype() const { return source_.dtype; }
  Scratch& scratch() const { return *scratch_; }

  /// `rect` lies within `size`.
  void crop(const image::Rect& rect);
  void resize(image::Size to, image::Interpolation interpolation);
  void flip_horizontally() { geometry_.x.flip(); }
  void flip_vertically() { geometry_.y.flip(); }
  /// This cannot wait. `fill` is one pixel.
  void warp(const image::Affine& affine, image::Interpolation interpolation, const std::uint8_t* fill);

  /// These four are for grey or RGB images of uint8. `planes` does the work so far, and they may be changed in place.
  void map(const image::Table& table);
  void map(int channel, const image::Table& table);
  image::Histogram histogram(int channel);
  const image::Planes& planes();

  /// Does the work so far, in scratch memory.
  image::Pixels pixels();
  /// The same, in memory that nothing else refers to.
  image::Canvas copy() const;

  /// Does it straight into `target`.
  void write(image::Target target) const;

  /// Another that goes on from here. Neither changes what the other sees.
  LazyImage fork();
  /// Of forks of one image: decodes at once what those that still wait need of it, unless apart that costs less.
  static void decode_together(std::span<LazyImage* const> forks);

 private:
  image::DecodeMode mode() const { return channels() == 3 ? image::DecodeMode::kRgb : image::DecodeMode::kGrey; }
  image::Interpolation usable(image::Interpolation wanted) const;
  image::Band source_in(const image::Rect& region) const;
  void render(const image::Target& target) const;
  /// Does the geometry, and leaves the tables waiting.
  const image::Planes& own_planes();

  std::optional<image::Encoded> encoded_;
  image::Band source_;  // While `encoded_` is set, only its type.
  /// Where `source_` lies in what the geometry counts in.
  int left_ = 0;
  int top_ = 0;
  /// The source, if nothing else refers to it.
  std::optional<image::Planes> own_;
  image::Geometry geometry_;
  /// They come after the geometry.
  std::optional<std::array<image::Table, 3>> tables_;
  Scratch* scratch_;
};

}  // namespace dlfeed::detail
