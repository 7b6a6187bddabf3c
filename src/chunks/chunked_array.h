#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "chunks/cached_blocks.h"
#include "chunks/filters.h"
#include "dlfeed/dataset.h"

/// Chunked arrays, whatever the format that stores them. A format finds each chunk's place and filters. `ChunkedArray`
/// then maps rows to chunks, `filters.h` decompresses them, and `CachedBlocks` keeps those that several samples share.
namespace dlfeed::chunks {

/// Some neighbouring rows of an array.
struct Rows {
  std::uint64_t first;
  std::uint64_t count;

  std::uint64_t end() const { return first + count; }
};

/// How an array is divided into chunks. A contiguous array is one chunk. The chunks that cover the same rows are a
/// band.
struct Grid {
  std::uint64_t chunks_in_band() const;
  std::uint64_t chunks() const { return divide_up(shape[0], chunk[0]) * chunks_in_band(); }

  /// The array's shape, which has at least one axis.
  std::vector<std::uint64_t> shape;
  /// The shape of each chunk. Chunks at the edges are stored whole.
  std::vector<std::uint64_t> chunk;
  /// The size of an element in the file.
  std::size_t element_bytes;
};

/// Where one chunk is stored in its file.
struct ChunkPlace {
  /// 0 for a chunk that was never written, or is lost from the index.
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  /// Bit i says that filter i was not applied.
  std::uint32_t skipped = 0;
};

/// Reads rows or a box of an array that is stored in chunks. Chunks that serve several reads are decompressed once, and
/// kept in the process's cache. Safe from many threads.
class ChunkedArray {
 public:
  /// `places` has one entry for each chunk of the grid, in row-major order.
  ChunkedArray(FilePtr file, const Grid& grid, std::vector<Filter> filters, std::vector<ChunkPlace> places);

  /// False if a chunk of these rows was never written, or is lost from the index.
  bool has(Rows rows) const;
  void read(Rows rows, std::span<std::byte> into, ReadContext& context) const;

  void add_requests(Rows rows, ReadRequests& requests) const;

  /// As the three above, for a box, which is not empty.
  bool has_box(const Box& box) const;
  void read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const;
  void locate_box(const Box& box, ReadRequests& requests) const;

  /// On a remote store, asks for the chunks of these rows at once, which `read` would fetch one after another.
  void prefetch_if_remote(Rows rows) const;
  /// The first row that reaches beyond the end of the file, if any.
  std::optional<std::uint64_t> first_row_lost() const;

 private:
  struct Piece;

  std::uint64_t chunk_bytes() const { return chunk_[0] * slab_bytes_; }
  template <typename Visit>
  void for_each_piece(Rows rows, const Visit& visit) const;
  bool is_plain(const ChunkPlace& place) const;
  bool read_piece(const Piece& piece, bool wait, ReadContext& context) const;
  void check_size_if_plain(const ChunkPlace& place) const;
  void request_filtered(std::uint64_t number, bool is_whole, ReadRequests& requests) const;
  CachedBlocks::Block cached(std::uint64_t number, bool wait, Scratch& scratch, ReadContext& context) const;
  void fetch(std::uint64_t offset, std::span<std::byte> into, ReadContext& context) const;
  void decode(const ChunkPlace& place, std::span<std::byte> chunk, Scratch& scratch, ReadContext& context) const;
  void scatter(const Piece& piece, const std::byte* from) const;

  FilePtr file_;
  std::vector<Filter> filters_;
  std::vector<std::uint64_t> shape_;
  std::vector<std::uint64_t> chunk_;
  std::size_t element_bytes_;
  std::uint64_t row_bytes_;
  /// One row of one chunk.
  std::uint64_t slab_bytes_;
  std::uint64_t chunks_in_band_;
  std::vector<ChunkPlace> places_;
  CachedBlocks cache_;
};

}  // namespace dlfeed::chunks
