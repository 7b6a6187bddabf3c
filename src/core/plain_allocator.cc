#include <new>

#include "core/pages.h"
#include "dlfeed/allocator.h"

namespace dlfeed {
namespace {

class PlainAllocator final : public Allocator {
 public:
  std::shared_ptr<std::byte> allocate(const AllocationContext& context) override {
    constexpr std::size_t kLeastMapped = std::size_t{1} << 20;
    static constexpr std::align_val_t kAlignment{64};
    const std::size_t bytes = context.bytes;
    if (bytes < kLeastMapped) {
      return {static_cast<std::byte*>(operator new(bytes, kAlignment)),
              [](std::byte* memory) { operator delete(memory, kAlignment); }};
    }
    std::byte* const pages = map_pages(bytes);
    advise_huge_pages(reinterpret_cast<std::uintptr_t>(pages), bytes);
    return {pages, [bytes](std::byte* memory) { unmap_pages(memory, bytes); }};
  }
};

}  // namespace

std::shared_ptr<Allocator> plain_allocator() { return std::make_shared<PlainAllocator>(); }

}  // namespace dlfeed
