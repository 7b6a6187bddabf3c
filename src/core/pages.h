#pragma once

#include <cstddef>

namespace dlfeed {

/// Memory straight from the kernel, so that freeing it gives it back, which `free` does not promise. Throws Error.
std::byte* map_pages(std::size_t bytes);
void unmap_pages(std::byte* memory, std::size_t bytes);

}  // namespace dlfeed
