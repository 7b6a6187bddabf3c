#pragma once

#include "dlfeed/opaque.h"

#pragma GCC visibility push(default)

namespace dlfeed {

struct CacheStats;
struct RequestCounts;

/// What travels with a read, from the thread that wants the bytes down to the store. A dataset or a FileSystem only
/// has to pass it on. The default is a plain read with retries.
struct IoContext {
  /// False for a read that another thread will repeat, or that is optional.
  bool may_retry = true;
  /// An earlier attempt has failed, so a handle or a connection may need to be opened again.
  bool is_retry = false;
  /// The read must reach the store, and not the page cache. Tuning uses it to measure the store.
  bool is_cold = false;
  /// The caller knows what it will read next, so any read-ahead by the store would be wasted.
  bool is_planned = false;
  /// Where the cache counts its hits and misses, or null.
  CacheStats* cache_stats = nullptr;

  /// Set by a loader: the bytes that it has read ahead, the stopwatch that times the sample, and the list of files that
  /// it will check for changes before it delivers their bytes.
  const detail::PlannedReads* prefetched = nullptr;
  detail::Stopwatch* stopwatch = nullptr;
  detail::UncheckedFiles* unchecked = nullptr;

  /// Where a remote store counts its requests, or null.
  RequestCounts* requests = nullptr;
};

inline constexpr IoContext kPlainIo;

}  // namespace dlfeed

#pragma GCC visibility pop
