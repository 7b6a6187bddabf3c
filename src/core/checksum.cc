#include "core/checksum.h"

#include <xxhash.h>

// This header turns the plain names into versions that choose the CPU's widest vectors.
#ifdef DLFEED_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

namespace dlfeed {

std::uint64_t checksum(Bytes bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace dlfeed
