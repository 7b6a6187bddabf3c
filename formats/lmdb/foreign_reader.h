#pragma once

#include "formats/format.h"
#include "formats/lmdb/tree.h"

namespace dlfeed::formats::lmdb {

/// Opens a file that others wrote. It walks the whole tree, and keeps each sample's key and place in memory.
DatasetPtr open_foreign(const Source& source, const io::File& file, const Tree& tree);

}  // namespace dlfeed::formats::lmdb
