#pragma once

#include "dlfeed/open.h"

namespace dlfeed {

/// `open`, for a caller that reads every sample once, in order, and deals with the bad ones. A file that is missing is
/// then a bad sample, and there is no warning about the speed of shuffled reading.
DatasetPtr open_to_read_whole(const std::vector<std::filesystem::path>& sources, const OpenOptions& options);

}  // namespace dlfeed
