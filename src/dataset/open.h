#pragma once

#include "dataset/shards.h"
#include "dlfeed/open.h"

namespace dlfeed {

/// `open`, for a caller that reads every sample once, in order, and deals with the bad ones. A file that is missing is
/// then a bad sample, and there is no warning about the speed of shuffled reading.
DatasetPtr open_to_read_whole(const std::vector<std::filesystem::path>& sources, const OpenOptions& options);

struct Opened {
  DatasetPtr dataset;
  /// Each is a StoredDataset, and has its warnings.
  std::vector<Part> parts;
  std::vector<FieldChoice> fields;
};

/// The same, but it gives no warning.
Opened open_to_inspect(const std::vector<std::filesystem::path>& sources, const OpenOptions& options);

}  // namespace dlfeed
