#pragma once

#include "formats/format.h"

/// JSON Lines: an object on each line. Opening reads the whole file, for where its lines start (`contents`) and for the
/// types of its columns (`inference`). A sample is then one read, which `line` parses.
namespace dlfeed::formats::json_lines {

extern const Format kFormat;

/// What `kFormat` opens with. It is apart from that, because a build may leave it out.
StoredPtr open_reader(const Source& source);

}  // namespace dlfeed::formats::json_lines
