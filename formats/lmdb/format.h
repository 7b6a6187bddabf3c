#pragma once

#include "formats/format.h"

namespace dlfeed::formats::lmdb {

/// dlfeed's own datasets in LMDB, as `docs/format.md` describes them.
extern const Format kFormat;

}  // namespace dlfeed::formats::lmdb
