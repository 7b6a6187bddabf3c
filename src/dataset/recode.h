#pragma once

#include "core/bytes.h"
#include "dlfeed/convert.h"

namespace dlfeed {

/// Checks all of an image, which throws SampleError for a bad one, and returns what `options` say to store: `file`
/// itself or a new file in `scratch`, with its seek index.
Value check_and_recode(Bytes file, const ConvertOptions& options, const Limits& limits, Scratch& scratch);

}  // namespace dlfeed
