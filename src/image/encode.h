#pragma once

#include "core/bytes.h"
#include "image/pixels.h"

/// Each encoder stands beside its decoder, in `codecs/`. It keeps `orientation`, from 1 to 8, where `Encoded` finds it
/// again, and leaves its result in `scratch`.
namespace dlfeed::image {

/// Takes uint8 grey or RGB.
Bytes encode_jpeg(const Pixels& pixels, int quality, int orientation, Scratch& scratch);

/// Takes uint8 or uint16, in any colours but CMYK.
Bytes encode_png(const Pixels& pixels, int orientation, Scratch& scratch);

/// Takes uint8 grey or RGB. The result is a short header, and then the raw pixels.
Bytes encode_pnm(const Pixels& pixels, int orientation, Scratch& scratch);

}  // namespace dlfeed::image
