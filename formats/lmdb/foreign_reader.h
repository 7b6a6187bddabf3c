#pragma once

#include "formats/format.h"
#include "formats/lmdb/tree.h"

namespace dlfeed::formats::lmdb {

/// Opens the source's `file`, which others wrote. It walks the whole tree, and keeps each sample's key and place in
/// memory.
StoredPtr open_foreign(const Source& source, const Tree& tree);

}  // namespace dlfeed::formats::lmdb
