#pragma once

#include "formats/format.h"

namespace dlfeed::formats::hdf5 {

/// HDF5 files: those of others, and our own, as `docs/reference/stored-format.md` describes them.
extern const Format kFormat;

}  // namespace dlfeed::formats::hdf5
