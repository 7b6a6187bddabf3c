#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "core/pages.h"

namespace dlfeed::detail {

/// The bytes of all buffers that were made with it and still live.
using ByteCount = std::shared_ptr<std::atomic<std::size_t>>;

inline ByteCount new_byte_count() { return std::make_shared<std::atomic<std::size_t>>(0); }

/// Uninitialised memory that counts toward `Stats`. A large buffer has pages of its own, because malloc would keep them
/// in the arena of the thread that freed them.
class CountedBuffer {
 public:
  CountedBuffer() = default;
  CountedBuffer(std::size_t size, const ByteCount& count)
      : memory_(size >= kLeastMapped ? map_pages(size) : new std::byte[size], Free{size, count}) {
    *count += size;
  }

  std::size_t size() const { return memory_ ? memory_.get_deleter().size : 0; }
  std::span<std::byte> first(std::size_t bytes) const { return {memory_.get(), bytes}; }

 private:
  static constexpr std::size_t kLeastMapped = std::size_t{1} << 20;

  struct Free {
    void operator()(std::byte* memory) const {
      size >= kLeastMapped ? unmap_pages(memory, size) : delete[] memory;
      *count -= size;
    }

    std::size_t size;
    ByteCount count;
  };

  std::unique_ptr<std::byte, Free> memory_;
};

}  // namespace dlfeed::detail
