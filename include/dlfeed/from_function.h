#pragma once

#include <cstdint>
#include <functional>

#include "dlfeed/dataset.h"

#pragma GCC visibility push(default)

namespace dlfeed {

/// Gives the sample at an index. All workers call it at the same time. The values' bytes must outlive the call: take
/// them from `scratch`, or from memory that lives as long as the dataset. An image stays encoded.
using SampleFunction = std::function<Sample(std::uint64_t index, Scratch& scratch)>;

struct FromFunctionOptions {
  /// By default the fields have the names, types and shapes of sample 0. Give them where a shape varies (`kVaries`),
  /// or where a field has a role.
  Schema schema{};
  /// As `Dataset::is_repeatable`. Set it where the function only looks data up: JPEGs then decode faster from the
  /// second epoch on.
  bool is_repeatable = false;
};

/// A dataset of `size` samples, which a function makes.
DatasetPtr from_function(std::uint64_t size, SampleFunction function, FromFunctionOptions options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
