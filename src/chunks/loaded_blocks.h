#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace dlfeed::chunks {

/// The blocks that are loaded, and when each was last used. It has many locks, so that threads seldom meet at one.
class LoadedBlocks {
 public:
  using Block = std::shared_ptr<const void>;
  /// The owner, and its number for the block.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  /// Null if the block is not there.
  Block use(const Key& key, std::uint64_t now) {
    Shard& shard = shard_of(key);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.entries.find(key);
    if (found == shard.entries.end()) return nullptr;
    // A write would take the line from the other cores' caches.
    if (found->second.last_use < now) found->second.last_use = now;
    return found->second.block;
  }

  std::optional<std::uint64_t> last_use(const Key& key) {
    Shard& shard = shard_of(key);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.entries.find(key);
    return found == shard.entries.end() ? std::nullopt : std::optional(found->second.last_use);
  }

  void add(const Key& key, Block block, std::uint64_t now) {
    Shard& shard = shard_of(key);
    const std::lock_guard lock(shard.mutex);
    shard.entries[key] = {std::move(block), now};
  }

  /// The block must be there.
  Block remove(const Key& key) {
    Shard& shard = shard_of(key);
    const std::lock_guard lock(shard.mutex);
    return std::move(shard.entries.extract(key).mapped().block);
  }

 private:
  static constexpr int kShardBits = 6;

  struct Hash {
    std::size_t operator()(const Key& key) const noexcept {
      constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
      return (key.first * kGoldenRatio + key.second) * kGoldenRatio;
    }
  };
  struct Entry {
    Block block;
    std::uint64_t last_use = 0;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<Key, Entry, Hash> entries;
  };

  Shard& shard_of(const Key& key) { return shards_[Hash()(key) >> (64 - kShardBits)]; }

  std::array<Shard, 1 << kShardBits> shards_;
};

}  // namespace dlfeed::chunks
