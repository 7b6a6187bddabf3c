#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/event.h"
#include "dlfeed/allocator.h"

namespace dlfeed::detail {

/// Memory from the allocator. It is not freed before the GPU has done with it.
struct Block {
  ~Block() { wait(); }
  bool is_idle() const;
  void wait();

  std::shared_ptr<std::byte> memory;
  std::size_t bytes = 0;
  std::vector<std::shared_ptr<const cuda::Event>> events;
};

class Pool;

/// The use of a block, which goes back to its pool when the lease ends.
class Lease {
 public:
  Lease(std::shared_ptr<Pool> pool, std::string field, std::unique_ptr<Block> block);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  std::byte* data() const { return block_->memory.get(); }
  std::size_t capacity() const { return block_->bytes; }

  /// Keeps the block from being reused until the event has passed. Safe from any thread.
  void hold_until(std::shared_ptr<const cuda::Event> event);

 private:
  std::shared_ptr<Pool> pool_;
  std::string field_;
  std::mutex mutex_;  // Guards the block's events.
  std::unique_ptr<Block> block_;
};

/// One loader's batch memory. Blocks are kept by field, so that a label never takes an image's.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// Beyond `most_spare` idle blocks for a field, the oldest are freed.
  Pool(std::shared_ptr<Allocator> allocator, std::size_t most_spare);

  /// Takes a block for a field. Only the trainer's thread may call it, because it may call the allocator.
  std::shared_ptr<Lease> lease(const std::string& field, std::size_t bytes);

  /// Frees the spare blocks, and from now on each block as its lease ends.
  void close();

  std::size_t bytes_in_use() const { return *bytes_in_use_; }
  bool is_pinned() const { return allocator_->pinned(); }

 private:
  friend class Lease;
  std::unique_ptr<Block> take_spare(const std::string& field, std::size_t bytes);
  std::unique_ptr<Block> allocate(std::size_t bytes);
  void give_back(const std::string& field, std::unique_ptr<Block> block);

  std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<std::atomic<std::size_t>> bytes_in_use_;
  std::atomic<pid_t> user_ = 0;

  std::mutex mutex_;  // Guards these two. No block is freed or waited for under it.
  std::size_t most_spare_;
  std::map<std::string, std::deque<std::unique_ptr<Block>>> spare_;  // Oldest first.
};

}  // namespace dlfeed::detail
