#pragma once

#include "dlfeed/convert.h"

namespace dlfeed {

/// Throws ArgumentError unless the names differ and can be parts of file names, and the shares are positive and add up
/// to 1.
void check_splits(const std::vector<Split>& splits);

/// The indices of each split, rising. Each gets its share of each class to within a sample, and of the whole too.
std::vector<std::vector<std::uint64_t>> split_indices(const Dataset& dataset, const std::vector<Split>& splits,
                                                      std::uint64_t seed);

std::filesystem::path split_destination(const std::filesystem::path& destination, const Split& split);

}  // namespace dlfeed
