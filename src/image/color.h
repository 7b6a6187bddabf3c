#pragma once

#include "image/pixels.h"

namespace dlfeed::image {

/// As Pillow's `convert`, except that 16 bits are scaled to 8 and not clipped. Alpha is dropped. It returns `pixels`
/// themselves where they are already right.
Pixels convert(const Pixels& pixels, DecodeMode mode, Scratch& scratch);

inline bool has_alpha(const Pixels& pixels) {
  return pixels.color == Color::kRgba || pixels.color == Color::kGreyAlpha;
}

/// Pillow resamples uint8 colours weighted by their alpha, so that hidden ones do not bleed in.
Pixels multiply_by_alpha(const Pixels& pixels, Scratch& scratch);
void divide_by_alpha(const Canvas& canvas);

}  // namespace dlfeed::image
