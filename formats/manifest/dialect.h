#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/manifest/rows.h"

namespace dlfeed::formats::manifest {

/// How a manifest is written.
struct Dialect {
  char separator = ',';
  /// The first that holds paths.
  std::size_t path_column = 0;
  /// Titles and the header come before this.
  std::uint64_t first_line = 1;
  /// Empty where there is none.
  std::vector<std::string> header{};
};

/// Tries each separator on the first rows, and takes the one that gives the most paths of files under `folder`. Empty
/// if none gives any.
std::optional<Dialect> find_dialect(std::string_view start, const std::filesystem::path& folder, const Limits& limits);

/// By its ending: an image or a `.npy` file.
bool looks_like_path(std::string_view cell);

/// As Windows writes paths, and we do not.
std::string with_slashes(std::string_view path);

}  // namespace dlfeed::formats::manifest
