#pragma once

#include <span>

#include "image/pixels.h"

namespace dlfeed::image {

/// As NumPy's `pad`. `fill`, with one value or one for each channel, serves the constant mode.
Pixels pad(const Pixels& pixels, const transforms::Padding& padding, transforms::PaddingMode mode,
           std::span<const double> fill, Scratch& scratch);

}  // namespace dlfeed::image
