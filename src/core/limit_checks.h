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

/// Throws if opening a dataset would keep too much in memory, as a small file can ask for. The bound is `sample_bytes`,
/// but 64 MB are always allowed, so that a low limit meant for samples does not refuse the dataset. `what` starts the
/// message.
void check_opening_bytes(std::string_view what, std::uint64_t bytes, const Limits& limits);

/// For each limit, the higher of the two.
Limits widest(const Limits& a, const Limits& b);

}  // namespace dlfeed
