#pragma once

#include "core/string_list.h"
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

/// Images and their labels, as PyTorch's ImageFolder has listed them. Each name is absolute, or relative to `folder`.
DatasetPtr open_files(const std::filesystem::path& folder, StringList names, std::vector<std::int64_t> labels);

}  // namespace dlfeed
