#pragma once

#include "formats/format.h"

/// JSON Lines: an object on each line. Opening reads the whole file, for where its lines start (`contents`) and for the
/// types of its columns (`inference`). A sample is then one read, which `line` parses.
namespace dlfeed::formats::json_lines {

extern const Format kFormat;

}  // namespace dlfeed::formats::json_lines
