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

/// Makes the tiles that decode fastest within `most_bytes`. Empty if there are none, or the pixels are not uint8 or
/// uint16 of a usual colour.
Bytes encode_tiles(const Pixels& pixels, int orientation, std::size_t most_bytes, Scratch& scratch);

/// Writes a JPEG's coefficients and metadata again, as one sequential scan with no restart markers. Empty if libjpeg
/// cannot.
Bytes transcode_jpeg(Bytes file, Scratch& scratch);

}  // namespace dlfeed::image
