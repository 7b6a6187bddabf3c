#pragma once

#include <cstdint>

#include "dlfeed/dataset.h"

namespace dlfeed {

/// Differs between two openings of the same paths if their samples may differ. Unlike `Dataset::fingerprint`, it
/// notices a change anywhere in a file that others wrote: by its content where the files are small, and else by their
/// sizes and times of writing.
std::uint64_t source_version(const Dataset& dataset);

}  // namespace dlfeed
