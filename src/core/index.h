#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/fail.h"

namespace dlfeed {

inline void check_index(std::uint64_t index, std::uint64_t size) {
  if (index >= size) fail<IndexError>("There is no sample {}: the dataset has {}.", index, size);
}

/// Up to `count` indices, evenly spaced and rising.
inline std::vector<std::uint64_t> spread_over(std::uint64_t size, std::uint64_t count) {
  std::vector<std::uint64_t> indices(std::min(size, count));
  for (std::size_t i = 0; i < indices.size(); ++i)
    indices[i] = static_cast<std::uint64_t>(static_cast<__uint128_t>(size) * i / indices.size());
  return indices;
}

}  // namespace dlfeed
