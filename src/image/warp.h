#pragma once

#include <cstdint>

#include "image/affine.h"
#include "image/planes.h"

/// Applies an affine map as Pillow does. Places outside the source get `fill`, which is one pixel.
namespace dlfeed::image {

/// Whether `warp_bytes` can do it. Of `source`, only its size and type count.
bool can_warp_bytes(const Pixels& source, const Affine& affine, Interpolation interpolation);

/// The fast warp, for uint8. Nearest is exact, and the others are within one level of Pillow.
Planes warp_bytes(const Canvas& source, const Affine& affine, Interpolation interpolation, const std::uint8_t* fill,
                  Scratch& scratch);

/// As `warp_bytes`, but it always gives Pillow's very levels, for which it blends in double precision.
Planes warp_bytes_exactly(const Canvas& source, const Affine& affine, Interpolation interpolation,
                          const std::uint8_t* fill, Scratch& scratch);

/// The general and slow warp, for any dtype and size.
Pixels warp_any(const Pixels& source, const Affine& affine, Interpolation interpolation, const std::uint8_t* fill,
                Scratch& scratch);

}  // namespace dlfeed::image
