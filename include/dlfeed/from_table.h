#pragma once

#include "dlfeed/open.h"

/// Of Apache Arrow's C stream interface. Include that from any library that has it.
struct ArrowArrayStream;

#pragma GCC visibility push(default)

namespace dlfeed {

/// A dataset of a table in memory. It reads the stream to its end and releases it, also when it throws. The record
/// batches are kept and not copied, so nothing may change them afterwards.
///
/// Of the options it takes `fields`, `kinds`, `classes`, `limits` and `seek_memory`, and for a column that lists files
/// `root`, `suffix` and those of their store.
DatasetPtr from_table(ArrowArrayStream* stream, const OpenOptions& options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
