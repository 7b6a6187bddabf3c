#pragma once

#include "formats/format.h"

namespace dlfeed::formats::archive {

/// Tar and zip files that hold a WebDataset or class folders.
extern const Format kFormat;

}  // namespace dlfeed::formats::archive
