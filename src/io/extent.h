#pragma once

#include <cstdint>

namespace dlfeed::io {

/// Where some bytes lie in a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
};

}  // namespace dlfeed::io
