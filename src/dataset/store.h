#pragma once

#include "dlfeed/open.h"

namespace dlfeed {

/// The store of an `open`, and the names by which it knows what the caller has named: URLs have lost their secrets.
struct Store {
  Store(const std::vector<std::filesystem::path>& named_sources, const OpenOptions& options);

  /// With retries, and with buffering if it is remote.
  FileSystemPtr files;
  std::vector<std::filesystem::path> sources;
  std::filesystem::path root;
  std::filesystem::path index_dir;
};

}  // namespace dlfeed
