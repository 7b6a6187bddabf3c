#include "formats/parquet/page_memory.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/per_process.h"

namespace dlfeed::formats::parquet {
namespace {

class SparePages {
 public:
  using Memory = std::unique_ptr<std::vector<std::byte>>;

  Memory take(std::size_t size) {
    const auto suits = [&](const Memory& each) { return each->capacity() >= size && each->capacity() / 3 < size / 2; };
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(spare_, suits);
    if (found == spare_.end()) return nullptr;
    Memory memory = std::move(*found);
    bytes_ -= memory->capacity();
    spare_.erase(found);
    return memory;
  }

  void give(Memory memory) {
    constexpr std::size_t kMostBytes = std::size_t{64} << 20;
    const std::lock_guard lock(mutex_);
    bytes_ += spare_.emplace_back(std::move(memory))->capacity();
    for (; bytes_ > kMostBytes; spare_.pop_front()) bytes_ -= spare_.front()->capacity();
  }

 private:
  std::mutex mutex_;  // Guards all members.
  std::deque<Memory> spare_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::vector<std::byte>> allocate_page(std::size_t size) {
  constexpr std::size_t kLargePage = std::size_t{2} << 20;
  if (size < kLargePage) return std::make_shared<std::vector<std::byte>>(size);
  SparePages::Memory memory = process_wide<SparePages>().take(size);
  if (!memory) {
    memory = std::make_unique<std::vector<std::byte>>();
    // So that it also suits the pages that are a little larger.
    memory->reserve(size + size / 8);
  }
  memory->resize(size);
  return {memory.release(),
          [](std::vector<std::byte>* freed) { process_wide<SparePages>().give(SparePages::Memory(freed)); }};
}

}  // namespace dlfeed::formats::parquet
