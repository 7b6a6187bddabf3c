#include "dlfeed/random.h"

namespace dlfeed {

// Out of line, so that a user's compiler flags cannot fuse the multiplication with the addition.
double Rng::uniform(double low, double high) { return low + (high - low) * uniform(); }

std::uint64_t Rng::below(std::uint64_t count) {
  // The high word of draw × count is the result. A low word under 2^64 mod count marks the surplus draws that would
  // favour some results.
  while (true) {
    const __uint128_t product = static_cast<__uint128_t>(next()) * count;
    const auto low = static_cast<std::uint64_t>(product);
    if (low >= count || low >= (0 - count) % count) return static_cast<std::uint64_t>(product >> 64);
  }
}

}  // namespace dlfeed
