#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "io/files.h"

namespace dlfeed {

struct Sources {
  /// The matches, in natural order.
  std::vector<std::filesystem::path> paths;
  /// Empty unless a glob leads through folders that cannot be read, whose shards are then missing.
  std::string warning{};
};

/// Expands globs, and braces such as `{000..127}` or `{a,b}`. Throws IoError for a path that does not exist, and for a
/// glob that matches nothing.
Sources expand_sources(const std::vector<std::filesystem::path>& patterns,
                       const FileSystem& file_system = *io::local_files());

}  // namespace dlfeed
