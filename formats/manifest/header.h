#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "formats/format.h"
#include "formats/manifest/rows.h"

namespace dlfeed::formats::manifest {

struct Header {
  /// The columns' names as they are written. Empty where there is no header.
  std::vector<std::string> names{};
  /// The line of the first sample. Titles, the header and a row of units come before it.
  std::uint64_t first_line = 1;
};

/// Tells the header and the titles among a manifest's first rows from samples whose path is wrong. At least one of the
/// rows has a cell in `path_column` that passes `is_path`. It warns of a row that could be either.
Header find_header(const std::vector<Row>& rows, std::size_t path_column,
                   const std::function<bool(std::string_view)>& is_path, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::manifest
