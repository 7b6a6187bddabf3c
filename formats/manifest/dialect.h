#pragma once

#include <optional>
#include <string_view>

#include "formats/file_search.h"
#include "formats/manifest/header.h"
#include "formats/manifest/rows.h"

namespace dlfeed::formats::manifest {

/// How a manifest is written.
struct Dialect {
  Syntax syntax;
  /// The first column that holds paths, or else URLs.
  std::size_t path_column = 0;
  Header header{};
  /// The column that has the rest of each line, where lines differ in their number of words.
  std::optional<std::size_t> remainder_column{};
};

/// Tries each separator on the first rows, and takes the one that gives the most paths of files. Empty if none gives
/// any. The result refers to `search`.
std::optional<Dialect> find_dialect(std::string_view start, const Source& source, FileSearch& search,
                                    Warnings& warnings);

}  // namespace dlfeed::formats::manifest
