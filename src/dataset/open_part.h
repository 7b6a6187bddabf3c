#pragma once

#include "dataset/shards.h"
#include "dataset/store.h"
#include "io/cache.h"

namespace dlfeed {

/// What all parts of one `open` share.
struct PartSettings {
  Store store;
  /// All of a Source but its path and its file system.
  formats::Source source;
  /// Null if there is no cache.
  std::shared_ptr<const io::CacheSpace> cache_space{};
  /// Set if each part is to get an index: the options with which that is written.
  std::optional<StorageOptions> writes_index{};
};

struct OpenedPart {
  Part part;
  /// The part's own share of the cache, or null.
  std::shared_ptr<const io::Cache> cache{};
  /// Why its index is not used, or empty.
  std::string index_problem{};
  /// Where its index has been written, and the size of that.
  std::string index_path{};
  std::uint64_t index_bytes = 0;
};

/// The path by which a source's cache and index know it: absolute, and with no slash at its end.
std::string identity_of(const std::filesystem::path& path, const FileSystem& store);

/// Opens one file or folder, through its cache and its index.
OpenedPart open_part(const std::filesystem::path& path, const PartSettings& settings);

}  // namespace dlfeed
