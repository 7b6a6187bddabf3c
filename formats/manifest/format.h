#pragma once

#include "formats/format.h"

namespace dlfeed::formats::manifest {

/// Text that lists files: CSV, TSV, or lines of a path and a label.
extern const Format kFormat;

}  // namespace dlfeed::formats::manifest
