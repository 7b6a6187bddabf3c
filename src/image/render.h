#pragma once

#include "image/decode.h"
#include "image/geometry.h"
#include "image/kernels/kernels.h"
#include "image/pixels.h"
#include "image/taps.h"
#include "image/target.h"

namespace dlfeed::image {

/// Applies a Geometry in one pass. It lives as long as the scratch memory.
///
/// The parts of this folder fit together so:
/// `Encoded` finds a file's `Codec`, which decodes a region as `Band`s of rows. A `Renderer` turns the `Geometry` into
/// `Taps`, and its resampler writes the rows to a `Target`, with the inner loops of `kernels/`.
class Renderer {
 public:
  Renderer(const Geometry& geometry, Scratch& scratch, const Kernels& kernels = chosen_kernels());

  /// The part of the source that `render` needs.
  Rect region() const { return {taps_.x.start, taps_.y.start, taps_.x.length, taps_.y.length}; }

  /// Renders pixels that are decoded already. They are those of `region()`.
  void render(const Band& pixels, const Target& target) const;

  /// Decodes the region as it goes. `mode` is RGB or grey.
  void render(const Encoded& encoded, DecodeMode mode, const Target& target) const;

 private:
  Resampling taps_;
  Scratch& scratch_;
  const Kernels& kernels_;
};

/// Writes all of `pixels`, at their own size.
void write_pixels(const Pixels& pixels, const Target& target, Scratch& scratch);

}  // namespace dlfeed::image
