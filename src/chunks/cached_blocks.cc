#include "chunks/cached_blocks.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "core/memory_share.h"
#include "core/per_process.h"
#include "io/files.h"

namespace dlfeed::chunks {
namespace {

using Block = std::shared_ptr<const void>;
using Key = std::pair<std::uint64_t, std::uint64_t>;  // The owner, and its number for the block.

// What the bookkeeping of one block takes, so that tiny blocks are bounded too.
constexpr std::uint64_t kOverhead = 256;

std::atomic<std::uint64_t> owners = 0;
std::atomic<std::uint64_t> bytes_wanted = kBlockCacheBytes;
std::atomic<std::uint64_t> least_capacity = 0;
std::atomic<std::uint64_t> most_capacity = kBlockCacheBytes;

std::uint64_t capacity() {
  return std::min(std::max(bytes_wanted.load(), least_capacity.load()), most_capacity.load());
}

class LruCache {
 public:
  Block get(const Key& key, bool wait, const std::function<BlockCache::Sized()>& load, const IoContext& io) {
    std::unique_lock lock(mutex_);
    for (auto found = entries_.find(key); found != entries_.end(); found = entries_.find(key)) {
      if (found->second.block) {
        by_age_.splice(by_age_.end(), by_age_, found->second.age);
        return found->second.block;
      }
      if (!wait) return nullptr;
      loaded_.wait(lock);
    }
    entries_[key] = {};
    lock.unlock();
    try {
      const BlockCache::Sized loaded = load();
      io::check_files(io);
      return put(key, loaded);
    } catch (...) {
      take(key);
      loaded_.notify_all();
      throw;
    }
  }

  Block put(const Key& key, const BlockCache::Sized& sized) {
    const std::uint64_t bytes = sized.bytes + kOverhead;
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) erase(found);
    while (!by_age_.empty() && bytes_ + bytes > capacity()) erase(entries_.find(by_age_.front()));
    entries_[key] = {sized.block, bytes, by_age_.insert(by_age_.end(), key)};
    bytes_ += bytes;
    loaded_.notify_all();
    return sized.block;
  }

  std::uint64_t bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

  bool has(const Key& key) {
    const std::lock_guard lock(mutex_);
    return entries_.contains(key);
  }

  Block take(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    Block block = found->second.block;
    erase(found);
    return block;
  }

  void forget(std::uint64_t owner) {
    const std::lock_guard lock(mutex_);
    auto entry = entries_.lower_bound({owner, 0});
    while (entry != entries_.end() && entry->first.first == owner) erase(entry++);
  }

 private:
  struct Entry {
    Block block;  // Null while a thread loads it.
    std::uint64_t bytes = 0;
    std::list<Key>::iterator age;
  };

  void erase(std::map<Key, Entry>::iterator entry) {
    if (entry->second.block) {
      bytes_ -= entry->second.bytes;
      by_age_.erase(entry->second.age);
    }
    entries_.erase(entry);
  }

  std::mutex mutex_;  // Guards all members, and is not held while a block is loaded.
  std::condition_variable loaded_;
  std::map<Key, Entry> entries_;
  std::list<Key> by_age_;
  std::uint64_t bytes_ = 0;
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

}  // namespace dlfeed::chunks
