#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#pragma GCC visibility push(default)

namespace dlfeed {

struct AllocationContext {
  /// Never 0.
  std::size_t bytes;
};

/// Where batch memory comes from. The loader pools what it gets, so calls are few and may be slow.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Called on the trainer's thread. The memory must be aligned to 16 bytes, and is fastest at 64. Its deleter runs on
  /// whichever thread drops the last reference, perhaps after the loader has ended.
  virtual std::shared_ptr<std::byte> allocate(const AllocationContext& context) = 0;

  /// Whether a GPU can copy from the memory asynchronously. `Stats::pinned` reports it.
  virtual bool pinned() const { return false; }

  /// Whether the allocator has a pool of its own. The loader then allocates for each batch, and keeps no spare memory.
  virtual bool pools() const { return false; }
};

/// Ordinary memory, in huge pages where the system has them.
std::shared_ptr<Allocator> plain_allocator();

/// Page-locked memory from the CUDA driver, or ordinary memory where there is no GPU. Every device can use it, but
/// pinning needs a context on one: `device`, or else the thread's current device, or else that of the local rank.
std::shared_ptr<Allocator> pinned_allocator(std::optional<int> device = std::nullopt);

}  // namespace dlfeed

#pragma GCC visibility pop
