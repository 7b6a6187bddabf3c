#pragma once

#include <cstdint>

#include "core/fail.h"

namespace dlfeed {

inline void check_index(std::uint64_t index, std::uint64_t size) {
  if (index >= size) fail<IndexError>("There is no sample {}: the dataset has {}.", index, size);
}

}  // namespace dlfeed
