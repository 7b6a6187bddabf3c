#pragma once

#include <cstdint>

#include "core/bytes.h"

namespace dlfeed {

/// XXH3, 64 bits.
std::uint64_t checksum(Bytes bytes, std::uint64_t seed = 0);

/// Folds `value` into a running checksum, in a way that depends on the order.
inline std::uint64_t chain_checksum(std::uint64_t so_far, std::uint64_t value) {
  return checksum(std::as_bytes(std::span(&value, 1)), so_far);
}

}  // namespace dlfeed
