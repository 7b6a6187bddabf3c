#include "loader/pool.h"

#include <unistd.h>

#include <algorithm>

#include "core/fail.h"

namespace dlfeed::detail {

bool Block::is_idle() const {
  return std::ranges::all_of(events, [](const auto& event) { return event->has_passed(); });
}

void Block::wait() {
  for (const auto& event : events) event->wait();
  events.clear();
}

Lease::Lease(std::shared_ptr<Pool> pool, std::string field, std::unique_ptr<Block> block)
    : pool_(std::move(pool)), field_(std::move(field)), block_(std::move(block)) {}

Lease::~Lease() { pool_->give_back(field_, std::move(block_)); }

void Lease::hold_until(std::shared_ptr<const cuda::Event> event) {
  const std::lock_guard lock(mutex_);
  std::erase_if(block_->events, [](const auto& earlier) { return earlier->has_passed(); });
  block_->events.push_back(std::move(event));
}

Pool::Pool(std::shared_ptr<Allocator> allocator, std::size_t most_spare)
    : allocator_(std::move(allocator)),
      bytes_in_use_(std::make_shared<std::atomic<std::size_t>>(0)),
      most_spare_(most_spare) {}

std::shared_ptr<Lease> Pool::lease(const std::string& field, std::size_t bytes) {
  std::unique_ptr<Block> block = take_spare(field, bytes);
  if (block && block->bytes >= bytes) {
    block->wait();
  } else {
    block.reset();
    block = allocate(std::max<std::size_t>(bytes, 1));
  }
  return std::make_shared<Lease>(shared_from_this(), field, std::move(block));
}

// A block that is too small comes out too, to be replaced. So does one that the GPU still reads, once the spares are at
// their bound: waiting for it then keeps a trainer that runs ahead of its GPU from pinning ever more.
std::unique_ptr<Block> Pool::take_spare(const std::string& field, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  auto& spare = spare_[field];
  auto chosen =
      std::ranges::find_if(spare, [&](const auto& block) { return block->bytes >= bytes && block->is_idle(); });
  if (chosen == spare.end()) chosen = std::ranges::find_if(spare, &Block::is_idle);
  if (chosen == spare.end() && spare.size() >= most_spare_) chosen = spare.begin();
  if (chosen == spare.end()) return nullptr;
  std::unique_ptr<Block> block = std::move(*chosen);
  spare.erase(chosen);
  return block;
}

std::unique_ptr<Block> Pool::allocate(std::size_t bytes) {
  user_ = getpid();
  std::shared_ptr<std::byte> memory = allocator_->allocate({.bytes = bytes});
  std::byte* const address = memory.get();
  if (address == nullptr || reinterpret_cast<std::uintptr_t>(address) % 16 != 0) {
    fail("The allocator was asked for {} bytes, and gave null or an address that is not a multiple of 16.", bytes);
  }
  auto block = std::make_unique<Block>();
  *bytes_in_use_ += block->bytes = bytes;
  block->memory = {address, [memory, bytes, count = bytes_in_use_](std::byte* /*address*/) { *count -= bytes; }};
  return block;
}

void Pool::give_back(const std::string& field, std::unique_ptr<Block> block) {
  // In a forked child the mutex may be held by a thread that is not there.
  if (user_ != getpid()) return;
  const std::lock_guard lock(mutex_);
  auto& spare = spare_[field];
  spare.push_back(std::move(block));
  if (spare.size() <= most_spare_) return;
  block = std::move(spare.front());  // As a parameter, it outlives the lock.
  spare.pop_front();
}

void Pool::close() {
  decltype(spare_) freed;
  const std::lock_guard lock(mutex_);
  most_spare_ = 0;
  freed.swap(spare_);
}

}  // namespace dlfeed::detail
