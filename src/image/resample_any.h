#pragma once

#include "image/pixels.h"
#include "image/taps.h"
#include "image/target.h"

namespace dlfeed::image {

/// The general and slow resampler, for every dtype but uint8. for every dtype but uint8. Where taps blend, it sums in
/// doubles and rounds to the dtype after each axis, as Pillow does for its 16-bit and float images.
void resample_any(const Pixels& source, const Resampling& taps, const Target& target, Scratch& scratch);

}  // namespace dlfeed::image
