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

/// An image with work that has been asked for but not yet done. Crops, flips, one resize, any number of tables and a
/// border cost nothing until the pixels are needed; then only the region that shows is decoded.
class LazyImage {
 public:
  /// `mode` is RGB or grey.
  LazyImage(const image::Encoded& encoded, image::DecodeMode mode, Scratch& scratch);
  LazyImage(const image::Pixels& pixels, Scratch& scratch);
  /// Takes ownership of the planes, which it may change in place.
  LazyImage(const image::Planes& planes, Scratch& scratch);

  image::Size size() const;
  /// The image's channels, dtype and colour. The other members of the result mean nothing.
  const image::Pixels& type() const { return source_; }
  int channels() const { return source_.channels; }
  DType dtype() const { return source_.dtype; }
  Scratch& scratch() const { return *scratch_; }

  /// `rect` lies within `size`.
  void crop(const image::Rect& rect);
  void resize(image::Size to, image::Interpolation interpolation);
  void flip_horizontally();
  void flip_vertically();
  /// Adds a border. `fill` is one pixel, which must last as long as the image.
  void pad(const transforms::Padding& border, const std::uint8_t* fill);
  /// Warps the image at once. `fill` is one pixel.
  void warp(const image::Affine& affine, image::Interpolation interpolation, const std::uint8_t* fill);

  /// `map` and the three calls after it are for grey or RGB images of uint8. `planes` does the work so far, and its
  /// result may be changed in place.
  void map(const image::Table& table);
  void map(int channel, const image::Table& table);
  image::Histogram histogram(int channel);
  const image::Planes& planes();

  /// Does the work so far, in scratch memory.
  image::Pixels pixels();
  /// Does the work so far, into memory that nothing else refers to.
  image::Canvas copy() const;

  /// Does the work so far, straight into `target`.
  void write(image::Target target) const;

  /// A copy that continues from here. Neither changes what the other sees.
  LazyImage fork();
  /// Decodes once the part of an image that its forks still need, unless decoding for each apart costs less.
  static void decode_together(std::span<LazyImage* const> forks);

 private:
  image::DecodeMode mode() const { return channels() == 3 ? image::DecodeMode::kRgb : image::DecodeMode::kGrey; }
  image::Interpolation usable(image::Interpolation wanted) const;
  image::Band source_in(const image::Rect& region) const;
  void render(const image::Target& target) const;
  /// Does the work so far if there is a border, and makes that a part of the source.
  void paint_border();
  /// For decoded pixels that are only cropped and flipped. The flips stay pending, which saves a pass.
  void paint_border_before_flips();
  /// Does the geometry, and leaves the tables waiting.
  const image::Planes& own_planes();

  std::optional<image::Encoded> encoded_;
  image::Band source_;  // While `encoded_` is set, only its type.
  /// The offset of `source_` in the coordinates of the geometry.
  int left_ = 0;
  int top_ = 0;
  /// The source, if nothing else refers to it.
  std::optional<image::Planes> own_;
  image::Geometry geometry_;
  /// The look-up tables that are pending for each channel. They apply after the geometry.
  std::optional<std::array<image::Table, 3>> tables_;
  /// The border comes after the tables. There is none while `fill_` is null.
  transforms::Padding border_;
  const std::uint8_t* fill_ = nullptr;
  Scratch* scratch_;
};

}  // namespace dlfeed::detail
