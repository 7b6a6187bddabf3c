#include "core/pages.h"

#include <sys/mman.h>

#include <cerrno>

#include "core/bytes.h"
#include "core/fail.h"

namespace dlfeed {

std::byte* map_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("Cannot get {} bytes of memory: {}.", bytes, system_message(errno));
  return static_cast<std::byte*>(memory);
}

void unmap_pages(std::byte* memory, std::size_t bytes) { munmap(memory, bytes); }

void advise_huge_pages(std::uintptr_t address, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::uintptr_t start = round_up(address, kHugePage);
  const std::uintptr_t end = (address + bytes) / kHugePage * kHugePage;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (start < end) madvise(reinterpret_cast<void*>(start), end - start, MADV_HUGEPAGE);
}

}  // namespace dlfeed
