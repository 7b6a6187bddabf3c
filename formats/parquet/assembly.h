#pragma once

#include "formats/parquet/page_reader.h"

namespace dlfeed::formats::parquet {

/// The cells of the rows that start in `pages[0]`. Any further pages hold the rest of its last row.
///
/// Cells of `kLeastInPlace` or more on average are left in the file, if it holds them as they are and the cache is
/// filling up.
tables::Cells assemble_cells(const Leaf& leaf, std::vector<Page> pages, const Limits& limits);

inline constexpr std::uint64_t kLeastInPlace = 1024;

}  // namespace dlfeed::formats::parquet
