#pragma once

#include <dlfeed/dlfeed.h>
#include <sys/mman.h>

#include <new>

/// An allocator of your own: batches in memory that a forked child shares.
class SharedMemory : public dlfeed::Allocator {
 public:
  std::shared_ptr<std::byte> allocate(const dlfeed::AllocationContext& context) override {
    void* const memory = mmap(nullptr, context.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    bytes_allocated += context.bytes;
    return {static_cast<std::byte*>(memory), [bytes = context.bytes](std::byte* start) { munmap(start, bytes); }};
  }

  /// Only the trainer's thread allocates, so this needs no lock.
  std::size_t bytes_allocated = 0;
};
