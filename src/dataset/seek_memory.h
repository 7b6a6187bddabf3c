#pragma once

#include <cstdint>
#include <memory>

#include "dlfeed/dataset.h"
#include "io/cache.h"

namespace dlfeed {

/// The same dataset, which also remembers what scans find out about its JPEGs: in up to `most_bytes` of memory, and in
/// `cache`, which may be null.
DatasetPtr with_seek_memory(DatasetPtr dataset, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache);

}  // namespace dlfeed
