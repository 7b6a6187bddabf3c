#pragma once

#include <cstddef>
#include <cstdint>

namespace dlfeed {

/// Memory straight from the kernel, so that freeing it gives it back, which `free` does not promise. Throws Error.
std::byte* map_pages(std::size_t bytes);
void unmap_pages(std::byte* memory, std::size_t bytes);

/// Asks the kernel for huge pages, where they lie wholly inside the range. It is only a hint, so any memory will do.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes);

}  // namespace dlfeed
