#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace dlfeed::formats::parquet {

/// Memory for a page's body, which may hold the bytes of an earlier one. malloc gives a large block back to the kernel,
/// and faulting it in again takes longer than decompressing into it. So the last few that were freed are reused.
std::shared_ptr<std::vector<std::byte>> allocate_page(std::size_t size);

}  // namespace dlfeed::formats::parquet
