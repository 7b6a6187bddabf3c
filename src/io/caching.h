#pragma once

#include "dlfeed/file_system.h"
#include "dlfeed/stats.h"
#include "io/cache.h"

namespace dlfeed::io {

/// A file system that keeps in `cache` what it reads from `source`: pages of open files, whole files of up to
/// `most_file_bytes`, and the listings of folders.
FileSystemPtr caching_file_system(FileSystemPtr source, std::shared_ptr<const Cache> cache,
                                  std::uint64_t most_file_bytes);

/// Opens the cache's copy of a file, and removes copies of its other versions. It returns `source` itself where the
/// cache cannot be used.
FilePtr caching_file(FilePtr source, std::shared_ptr<const Cache> cache, const StorageTraits& traits);

inline void count_cached(const IoContext& io, const CacheStats& more) {
  if (io.cache_stats == nullptr) return;
  io.cache_stats->hit_bytes += more.hit_bytes;
  io.cache_stats->missed_bytes += more.missed_bytes;
}

}  // namespace dlfeed::io
