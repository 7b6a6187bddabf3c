#pragma once

#include <span>

#include "image/pixels.h"
#include "image/planes.h"

namespace dlfeed::image {

/// The position from 0 to `length` that padding copies to `position`, which may lie outside that range. -1 means the
/// fill value.
int source_of(int position, int length, transforms::PaddingMode mode);

/// One pixel of the type of `like`, from one value for all channels or one for each.
const std::uint8_t* pixel_of(std::span<const double> values, const Pixels& like, Scratch& scratch);

/// Fills `run`, whose size is a multiple of the pixel's, with copies of `pixel`.
void repeat_pixel(std::span<const std::uint8_t> pixel, std::span<std::byte> run);

/// As NumPy's `pad`. `fill` is one pixel.
Pixels pad(const Pixels& pixels, const transforms::Padding& padding, transforms::PaddingMode mode,
           const std::uint8_t* fill, Scratch& scratch);

/// Pads planes with one pixel, `fill`.
Planes pad(const Planes& planes, const transforms::Padding& padding, const std::uint8_t* fill, Scratch& scratch);

}  // namespace dlfeed::image
