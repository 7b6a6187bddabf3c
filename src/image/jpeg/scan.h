#pragma once

#include <optional>

#include "image/jpeg/decode_step.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/seek_index.h"

namespace dlfeed::image::jpeg {

/// Goes through the whole stream to make its index, and is the only check of it. It declines a bad code, a block that
/// overruns, a DC that a point cannot hold, a stream that ends too soon, and any marker but the restart
/// markers that are due and the end of the image.
std::optional<SeekIndex> scan(const Header& header, const Codes& codes, const Tables<DecodeStep>& tables, int spacing,
                              const Kernels& kernels, Scratch& scratch);

}  // namespace dlfeed::image::jpeg
