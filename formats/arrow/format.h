#pragma once

#include "formats/format.h"

/// Apache Arrow's IPC formats: the stream, and the file, which is Feather's second version. `layout` finds each record
/// batch's buffers at opening, and `format` reads parts of them as `src/tables/arrow_column.h` asks.
namespace dlfeed::formats::arrow {

extern const Format kFormat;

}  // namespace dlfeed::formats::arrow
