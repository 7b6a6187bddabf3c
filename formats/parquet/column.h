#pragma once

#include <atomic>
#include <memory>

#include "chunks/cached_blocks.h"
#include "formats/format.h"
#include "formats/parquet/page_directory.h"

namespace dlfeed::formats::parquet {

/// A row, by its row group and its number in that.
struct RowPlace {
  std::size_t group;
  std::uint64_t row;
};

/// Reads one column's cells. A chunk's pages are found at its first use, and decoded pages stay in the process's cache
/// of blocks. Safe from many threads.
class Column {
 public:
  /// A page's cells, and the row in its group at which they start.
  struct CellsAt {
    std::shared_ptr<const tables::Cells> cells;
    std::uint64_t first_row;
  };

  /// `source` must outlive it. It is the leaf at `position` of each of the row groups.
  Column(const Source& source, Leaf leaf, std::span<const RowGroup> groups, std::size_t position);
  ~Column();
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;

  const Leaf& leaf() const { return leaf_; }
  const ColumnChunk& chunk(std::size_t group) const { return chunks_[group].stored; }

  /// `field` is its position in `context`.
  Value read(RowPlace place, std::size_t field, ReadContext& context) const;
  void locate(RowPlace place, ReadContext& context, ReadRequests& requests) const;
  CellsAt cells_with(RowPlace place, ReadContext& context) const;

  /// Whether the chunk's values are large and uncompressed, so that each is read by itself.
  bool is_read_in_place(std::size_t group) const;
  /// Where the footer does not count the chunk's pages, this reads the first header and estimates them.
  std::uint64_t count_pages(std::size_t group) const;

 private:
  struct KnownPages : PageDirectory {
    /// For each page, whether the file has been told that it will be read, since it was last decoded.
    mutable std::vector<std::atomic<bool>> is_announced;
  };

  struct Chunk {
    ColumnChunk stored;
    std::uint64_t rows = 0;
    /// Set once, and owned.
    mutable std::atomic<const KnownPages*> directory = nullptr;
  };

  PageReader reader_of(const Chunk& chunk, ReadContext& context) const;
  const KnownPages& directory_of(const Chunk& chunk, ReadContext& context) const;
  tables::Cells decode(const Chunk& chunk, const PageDirectory& directory, std::size_t page,
                       ReadContext& context) const;

  const Source& source_;
  Leaf leaf_;
  std::vector<Chunk> chunks_;
  /// Pages are known by their offsets in the file, and the other two by their chunks'.
  chunks::CachedObjects<tables::Cells> pages_;
  chunks::CachedObjects<Values> dictionaries_;
  /// Only while one is made, so that other threads wait for it.
  chunks::CachedObjects<PageDirectory> directories_;
};

}  // namespace dlfeed::formats::parquet
