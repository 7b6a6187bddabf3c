#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/scratch.h"

namespace dlfeed::detail {

/// Memory for what is read ahead. It is reused, because first touching a page costs more than filling it. Safe from any
/// thread.
class BufferStock {
 public:
  using Buffer = std::vector<std::byte>;

  /// It has `bytes`, and the few more that may be read after a piece of a Scratch.
  Buffer take(std::size_t bytes) {
    const std::size_t padded = bytes + Scratch::kAlignment;
    const std::size_t size = round_up(padded, std::bit_floor(padded) / 4);
    std::unique_lock lock(mutex_);
    const auto found = spare_.lower_bound(size);
    if (found == spare_.end() || found->first > 2 * size) {
      lock.unlock();
      return Buffer(size);
    }
    spare_bytes_ -= found->first;
    return std::move(spare_.extract(found).mapped());
  }

  void give_back(Buffer buffer) {
    const std::lock_guard lock(mutex_);
    if (buffer.empty() || spare_bytes_ + buffer.size() > kMostSpare) return;
    const std::size_t size = buffer.size();
    spare_bytes_ += size;
    spare_.emplace(size, std::move(buffer));
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    spare_.clear();
    spare_bytes_ = 0;
  }

 private:
  static constexpr std::size_t kMostSpare = std::size_t{64} << 20;

  std::mutex mutex_;  // Guards these two.
  std::multimap<std::size_t, Buffer> spare_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace dlfeed::detail
