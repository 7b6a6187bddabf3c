#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dlfeed/limits.h"

namespace dlfeed {

/// The end of a sentence about something too large: it names the limit, and says how to raise it.
std::string over_limit(std::string_view name, std::uint64_t limit);

/// Throws SampleError if `bytes` exceeds `limits.sample_bytes`.
void check_sample_bytes(std::uint64_t bytes, const Limits& limits);

/// The higher of each.
Limits widest(const Limits& a, const Limits& b);

}  // namespace dlfeed
