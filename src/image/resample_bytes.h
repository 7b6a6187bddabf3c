#pragma once

#include "image/kernels/kernels.h"
#include "image/pixels.h"
#include "image/taps.h"
#include "image/target.h"

namespace dlfeed::image {

/// The tuned path, for uint8. Each source row is split into planes and resampled horizontally into a small ring, which
/// stays in the cache; each output row is a vertical sum over the ring, scaled and stored straight into the target.
/// The arithmetic is Pillow's, so the bytes are too.
void resample_bytes(const Pixels& pixels, const Resampling& taps, const Target& target, const Kernels& kernels,
                    Scratch& scratch);

}  // namespace dlfeed::image
