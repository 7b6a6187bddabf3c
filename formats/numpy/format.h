#pragma once

#include "formats/format.h"

namespace dlfeed::formats::numpy {

/// `.npy` and `.npz` files, with samples along the first axis of each array.
extern const Format kFormat;

}  // namespace dlfeed::formats::numpy
