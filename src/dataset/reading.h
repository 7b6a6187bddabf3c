#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "dlfeed/dataset.h"

namespace dlfeed {

/// Calls `dataset.read` with the index checked before, and the values checked against the schema and aligned after.
/// Returns the bytes read.
std::uint64_t read_checked(const Dataset& dataset, ReadContext context);

/// Calls `dataset.locate` with the index checked. It ignores errors, which the later read will report.
void locate_if_possible(const Dataset& dataset, ReadContext context, ReadRequests& requests);

/// Whether any part of it lies in a remote store.
bool is_remote(const Dataset& dataset);

/// The positions of all fields: 0, 1, 2, …
std::vector<std::size_t> all_fields(const Schema& schema);

/// The exception now being handled, with the sample's description in front. One of ours keeps its type, and a
/// SampleError gets `advice` too. Any other is nested in an Error.
std::exception_ptr with_sample_context(const Dataset& dataset, std::uint64_t index, std::string_view advice = "");

/// Calls `take` with the index and one field of every sample. An error names its sample.
void for_each_value(const Dataset& dataset, std::size_t position,
                    const std::function<void(std::uint64_t, const Value&)>& take);

}  // namespace dlfeed
