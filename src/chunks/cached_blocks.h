#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>
#include "dlfeed/io_context.h"

namespace dlfeed::chunks {

/// What the cache of decompressed blocks holds, unless `reserve` asks for more.
inline constexpr std::uint64_t kBlockCacheBytes = std::uint64_t{512} << 20;

/// One owner's view of the process's cache of decompressed blocks, which serve more than one sample each. The block
/// that was used longest ago goes first. Safe from many threads; a forked child starts with an empty cache.
class CachedBlocks {
 public:
  using Block = std::shared_ptr<const std::vector<std::byte>>;
  using Load = std::function<std::vector<std::byte>()>;

  CachedBlocks();
  /// Frees this owner's blocks.
  ~CachedBlocks();
  CachedBlocks(const CachedBlocks&) = delete;
  CachedBlocks& operator=(const CachedBlocks&) = delete;

  /// Only one thread loads a block, with the context `io`. The others wait for it, or without `wait` get null.
  Block get(std::uint64_t number, bool wait, const Load& load, const IoContext& io) const;

  void put(std::uint64_t number, std::vector<std::byte> bytes) const;
  bool has(std::uint64_t number) const;
  /// Removes the block from the cache. Null if it is not there.
  Block take(std::uint64_t number) const;

  /// Makes room for a reader that needs `bytes` at once.
  static void reserve(std::uint64_t bytes);
  /// Keeps the cache within a quarter of this rank's memory, or fixes its size to DLFEED_CHUNK_CACHE_MB. It may ask a
  /// framework for the ranks, so it is for the thread that opens a dataset.
  static void fit_to_memory();
  /// The bytes that the cache holds, for all owners.
  static std::uint64_t bytes_held();

 private:
  std::uint64_t owner_;
  mutable std::atomic<bool> used_ = false;
};

}  // namespace dlfeed::chunks
