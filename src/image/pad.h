#pragma once

#include <span>

#include "image/pixels.h"

namespace dlfeed::image {

/// Which of `length` positions stands at `position`, which may lie outside. -1 is the fill.
int source_of(int position, int length, transforms::PaddingMode mode);

/// One pixel of the type of `like`, from one value for all channels or one for each.
const std::uint8_t* pixel_of(std::span<const double> values, const Pixels& like, Scratch& scratch);

/// `run` holds a whole number of them.
void repeat_pixel(std::span<const std::uint8_t> pixel, std::span<std::byte> run);

/// As NumPy's `pad`. `fill` is one pixel.
Pixels pad(const Pixels& pixels, const transforms::Padding& padding, transforms::PaddingMode mode,
           const std::uint8_t* fill, Scratch& scratch);

}  // namespace dlfeed::image
