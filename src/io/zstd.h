#pragma once

#include "core/bytes.h"
#include "dlfeed/limits.h"
#include "dlfeed/scratch.h"

namespace dlfeed::io {

/// One frame, which states the size of its content.
Bytes zstd_compress(Bytes bytes, Scratch& scratch);

/// Throws SampleError for anything but such a frame.
Bytes zstd_decompress(Bytes frame, const Limits& limits, Scratch& scratch);

}  // namespace dlfeed::io
