#include "core/pages.h"

#include <sys/mman.h>

#include <cerrno>

#include "core/fail.h"

namespace dlfeed {

std::byte* map_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("Cannot get {} bytes of memory: {}.", bytes, system_message(errno));
  return static_cast<std::byte*>(memory);
}

void unmap_pages(std::byte* memory, std::size_t bytes) { munmap(memory, bytes); }

}  // namespace dlfeed
