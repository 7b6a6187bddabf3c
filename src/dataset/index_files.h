#pragma once

#include <filesystem>
#include <optional>

#include "dataset/store.h"
#include "io/cache.h"
#include "io/source_index.h"

/// Where a source's index is kept: beside the source or in `index_dir`, by `dl-convert --index`, and else in the cache.

namespace dlfeed {

inline constexpr std::string_view kIndexExtension = ".dlfeed-index";

/// `source` is absolute, and has no slash at its end. Empty for a whole bucket or server, which has nothing beside it.
std::string index_path_of(const std::string& source, const Store& store);

/// Empty if there is none, or it cannot be used. `problem` is set where the user should hear of that.
std::optional<io::SourceIndex> read_index(const std::string& path, const Store& store, const Limits& limits,
                                          std::string& problem);
/// Throws ArgumentError where no index can be written.
void check_index_path(const std::string& path, const std::string& source);
/// Returns its size.
std::uint64_t write_index(const std::string& path, const io::SourceIndex& index, const StorageOptions& options);

std::optional<io::SourceIndex> cached_index(const io::Cache& cache, const Limits& limits);
void cache_index(const io::Cache& cache, const io::SourceIndex& index);

}  // namespace dlfeed
