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
class BlockCache {
 public:
  /// A block of any type, and the memory that it takes.
  struct Sized {
    std::shared_ptr<const void> block;
    std::uint64_t bytes = 0;
  };

  BlockCache();
  /// Frees this owner's blocks.
  ~BlockCache();
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;

  bool has(std::uint64_t number) const;

  /// Makes room for a reader that needs `bytes` at once.
  static void reserve(std::uint64_t bytes);
  /// Keeps the cache within a quarter of this rank's memory, or fixes its size to DLFEED_CHUNK_CACHE_MB. It may ask a
  /// framework for the ranks, so it is for the thread that opens a dataset.
  static void fit_to_memory();
  /// The bytes that the cache holds, for all owners.
  static std::uint64_t bytes_held();
  /// Whether the cache is so empty that it may as well keep `bytes` that could be read again.
  static bool has_room_to_spare(std::uint64_t bytes);

 protected:
  std::shared_ptr<const void> get_any(std::uint64_t number, bool wait, const std::function<Sized()>& load,
                                      const IoContext& io) const;
  void put_any(std::uint64_t number, const Sized& sized) const;
  std::shared_ptr<const void> take_any(std::uint64_t number) const;

 private:
  std::uint64_t owner_;
  mutable std::atomic<bool> used_ = false;
};

/// A BlockCache whose blocks are of one type. Their `size()` is the memory that they take.
template <typename Content>
class CachedObjects : public BlockCache {
 public:
  using Block = std::shared_ptr<const Content>;

  /// Only one thread loads a block, with the context `io`. The others wait for it, or without `wait` get null.
  template <typename Load>
  Block get(std::uint64_t number, bool wait, const Load& load, const IoContext& io) const {
    return std::static_pointer_cast<const Content>(get_any(
        number, wait, [&] { return sized(load()); }, io));
  }

  void put(std::uint64_t number, Content content) const { put_any(number, sized(std::move(content))); }
  /// Removes the block from the cache. Null if it is not there.
  Block take(std::uint64_t number) const { return std::static_pointer_cast<const Content>(take_any(number)); }

 private:
  static Sized sized(Content content) {
    const std::uint64_t bytes = content.size();
    return {std::make_shared<const Content>(std::move(content)), bytes};
  }
};

using CachedBlocks = CachedObjects<std::vector<std::byte>>;

}  // namespace dlfeed::chunks
