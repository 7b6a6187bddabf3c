#pragma once

#include "formats/parquet/page_reader.h"

namespace dlfeed::formats::parquet {

/// Where a column chunk's data pages are, and which rows start in each.
struct PageDirectory {
  struct Entry {
    /// The header and the body.
    Extent extent{};
    /// In its row group.
    std::uint64_t first_row = 0;
    std::uint64_t rows = 0;
    /// Whether its first entries end a row of an earlier page. Only the first version of pages allows that.
    bool continues_row = false;
  };

  static PageDirectory from_offset_index(Bytes index, std::uint64_t rows);
  /// Reads each page's header. In the first version of pages with lists, only the levels tell the rows.
  static PageDirectory from_pages(const PageReader& reader, const ColumnChunk& chunk, bool has_lists,
                                  std::uint64_t rows);

  /// The memory that it takes.
  std::size_t size() const { return pages.size() * sizeof(Entry); }
  /// The number of the page in which the row starts.
  std::size_t page_of(std::uint64_t row) const;

  std::vector<Entry> pages;
};

}  // namespace dlfeed::formats::parquet
