#pragma once

#include <bit>
#include <map>
#include <mutex>

#include "core/bytes.h"
#include "core/fail.h"
#include "dlfeed/scratch.h"
#include "loader/counted_buffer.h"

namespace dlfeed::detail {

/// Memory for what is read ahead. It is reused, because first touching a page costs more than filling it. Safe from any
/// thread.
class BufferPool {
 public:
  using Buffer = CountedBuffer;

  /// `most_bytes` bounds the buffers in use and the spare ones together.
  explicit BufferPool(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// A buffer of at least `bytes`, plus the padding that decoders may read past their input. Throws if that would
  /// exceed the bound, unless no other buffer exists.
  Buffer take(std::size_t bytes) {
    const std::size_t padded = bytes + Scratch::kAlignment;
    const std::size_t size = round_up(padded, std::bit_floor(padded) / 16);
    const std::lock_guard lock(mutex_);
    const auto found = spare_.lower_bound(size);
    if (found != spare_.end() && found->first <= 2 * size) return std::move(spare_.extract(found).mapped());
    while (*bytes_ + size > most_bytes_ && !spare_.empty()) spare_.erase(spare_.begin());
    if (*bytes_ + size > most_bytes_ && *bytes_ != 0) fail("There is no memory left to read {} bytes ahead.", bytes);
    return {size, bytes_};
  }

  void give_back(Buffer buffer) {
    const std::lock_guard lock(mutex_);
    if (const std::size_t size = buffer.size(); size != 0) spare_.emplace(size, std::move(buffer));
  }

  /// Frees the spare buffers.
  void clear() {
    const std::lock_guard lock(mutex_);
    spare_.clear();
  }

  std::size_t bytes() const { return *bytes_; }

 private:
  const std::size_t most_bytes_;
  const ByteCount bytes_ = new_byte_count();
  std::mutex mutex_;  // Guards the spare buffers.
  std::multimap<std::size_t, Buffer> spare_;
};

}  // namespace dlfeed::detail
