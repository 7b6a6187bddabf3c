#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)

namespace dlfeed {

/// An arena for the life of one sample. It serves one thread, and is reused from sample to sample, so an allocation
/// costs only an addition.
class Scratch {
 public:
  /// Every allocation starts at a multiple of this, and this many bytes after its end may be read.
  static constexpr std::size_t kAlignment = 64;

  /// The memory is uninitialised, and valid until `reset`.
  template <typename T = std::byte>
  std::span<T> allocate(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= kAlignment);
    return {static_cast<T*>(take(count, sizeof(T))), count};
  }

  /// Invalidates all allocations. The loader does this between samples.
  void reset();

  /// The memory that it has touched and not yet given back to the system.
  std::size_t bytes_held() const { return used_ > most_used_ ? used_ : most_used_; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };
  using Block = std::unique_ptr<std::byte, Unmap>;

  void* take(std::size_t count, std::size_t element_bytes);
  void add_block(std::size_t bytes);

  std::vector<Block> blocks_;
  std::size_t used_in_last_ = 0;
  std::size_t used_ = 0;
  std::size_t most_used_ = 0;
  std::size_t next_block_bytes_ = 0;
  int small_samples_in_a_row_ = 0;
};

}  // namespace dlfeed

#pragma GCC visibility pop
