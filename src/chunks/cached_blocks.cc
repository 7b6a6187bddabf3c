#include "chunks/cached_blocks.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "chunks/loaded_blocks.h"
#include "core/memory_share.h"
#include "core/per_process.h"
#include "io/files.h"

namespace dlfeed::chunks {
namespace {

using Block = LoadedBlocks::Block;
using Key = LoadedBlocks::Key;

// What the bookkeeping of one block takes, so that tiny blocks are bounded too.
constexpr std::uint64_t kOverhead = 256;

std::atomic<std::uint64_t> owners = 0;
std::atomic<std::uint64_t> bytes_wanted = kBlockCacheBytes;
std::atomic<std::uint64_t> least_capacity = 0;
std::atomic<std::uint64_t> most_capacity = kBlockCacheBytes;

std::uint64_t capacity() {
  return std::min(std::max(bytes_wanted.load(), least_capacity.load()), most_capacity.load());
}

/// Finding a loaded block takes only the lock of its shard. So a use cannot move the block in the queue for eviction:
/// it leaves a time, and the block is moved when it comes to the front.
class LruCache {
 public:
  Block get(const Key& key, bool wait, const std::function<BlockCache::Sized()>& load, const IoContext& io) {
    if (Block block = use(key)) return block;
    std::unique_lock lock(mutex_);
    while (loading_.contains(key)) {
      if (!wait) return nullptr;
      load_ended_.wait(lock);
    }
    if (Block block = use(key)) return block;
    loading_.insert(key);
    lock.unlock();
    try {
      const BlockCache::Sized loaded = load();
      io::check_files(io);
      put(key, loaded);
      end_loading(key);
      return loaded.block;
    } catch (...) {
      end_loading(key);
      throw;
    }
  }

  void put(const Key& key, const BlockCache::Sized& sized) {
    const std::uint64_t bytes = sized.bytes + kOverhead;
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) erase(found);
    while (!entries_.empty() && bytes_ + bytes > capacity()) erase(least_recently_used());
    // Uses from now on count as later than this one.
    const std::uint64_t now = (clock_ += 2) - 1;
    entries_[key] = {bytes, now};
    queue_.emplace(now, key);
    blocks_.add(key, sized.block, now);
    bytes_ += bytes;
  }

  std::uint64_t bytes() const { return bytes_; }

  bool has(const Key& key) {
    if (blocks_.last_use(key)) return true;
    const std::lock_guard lock(mutex_);
    return loading_.contains(key) || entries_.contains(key);
  }

  Block take(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : erase(found);
  }

  void forget(std::uint64_t owner) {
    const std::lock_guard lock(mutex_);
    auto entry = entries_.lower_bound({owner, 0});
    while (entry != entries_.end() && entry->first.first == owner) erase(entry++);
  }

 private:
  struct Entry {
    std::uint64_t bytes = 0;
    std::uint64_t time_in_queue = 0;
  };
  using Entries = std::map<Key, Entry>;

  Block use(const Key& key) { return blocks_.use(key, clock_.load(std::memory_order_relaxed)); }

  void end_loading(const Key& key) {
    const std::lock_guard lock(mutex_);
    loading_.erase(key);
    load_ended_.notify_all();
  }

  Entries::iterator least_recently_used() {
    while (true) {
      const auto [time_in_queue, key] = *queue_.begin();
      const auto entry = entries_.find(key);
      entry->second.time_in_queue = blocks_.last_use(key).value_or(time_in_queue);
      if (entry->second.time_in_queue == time_in_queue) return entry;
      queue_.erase(queue_.begin());
      queue_.emplace(entry->second.time_in_queue, key);
    }
  }

  Block erase(Entries::iterator entry) {
    const Key key = entry->first;
    bytes_ -= entry->second.bytes;
    queue_.erase({entry->second.time_in_queue, key});
    entries_.erase(entry);
    return blocks_.remove(key);
  }

  LoadedBlocks blocks_;
  /// It advances with each block that is added.
  std::atomic<std::uint64_t> clock_ = 0;

  // Guards the members below, and adding to `blocks_` and removing from it. It is not held while a block is loaded.
  alignas(64) std::mutex mutex_;
  std::condition_variable load_ended_;
  std::set<Key> loading_;
  Entries entries_;
  std::set<std::pair<std::uint64_t, Key>> queue_;
  /// It is also read without the lock.
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace

BlockCache::BlockCache() : owner_(++owners) {}

BlockCache::~BlockCache() {
  if (used_) process_wide<LruCache>().forget(owner_);
}

Block BlockCache::get_any(std::uint64_t number, bool wait, const std::function<Sized()>& load,
                          const IoContext& io) const {
  if (!used_) used_ = true;
  return process_wide<LruCache>().get({owner_, number}, wait, load, io);
}

void BlockCache::put_any(std::uint64_t number, const Sized& sized) const {
  used_ = true;
  process_wide<LruCache>().put({owner_, number}, sized);
}

bool BlockCache::has(std::uint64_t number) const { return process_wide<LruCache>().has({owner_, number}); }

Block BlockCache::take_any(std::uint64_t number) const { return process_wide<LruCache>().take({owner_, number}); }

void BlockCache::reserve(std::uint64_t bytes) { bytes_wanted = std::max(bytes_wanted.load(), bytes); }

void BlockCache::fit_to_memory() {
  const std::optional<std::uint64_t> fixed = megabytes_in("DLFEED_CHUNK_CACHE_MB");
  least_capacity = fixed.value_or(0);
  most_capacity = fixed ? *fixed : share_of_memory() / 4;
}

std::uint64_t BlockCache::bytes_held() { return process_wide<LruCache>().bytes(); }

bool BlockCache::has_room_to_spare(std::uint64_t bytes) { return bytes_held() + bytes < capacity() / 2; }

}  // namespace dlfeed::chunks
