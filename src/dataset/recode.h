#pragma once

#include "core/bytes.h"
#include "dlfeed/convert.h"

namespace dlfeed {

/// Checks all of a sample's images, which throws SampleError for a bad one, and replaces the values by what `options`
/// say to store: each file itself or a new one in `scratch`, with its seek index, and annotations that fit. Returns the
/// number of new files.
std::uint64_t check_and_recode(const Schema& schema, std::span<Value> values, const ConvertOptions& options,
                               const Limits& limits, Scratch& scratch);

/// The schema of samples after `check_and_recode`.
Schema recoded_schema(Schema schema, const ConvertOptions& options);

}  // namespace dlfeed
