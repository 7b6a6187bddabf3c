#pragma once

#include "formats/format.h"

namespace dlfeed::formats::folder {

/// Image files, in a folder for each class or all in one.
extern const Format kFormat;

}  // namespace dlfeed::formats::folder
