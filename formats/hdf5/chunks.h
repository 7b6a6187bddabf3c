#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dlfeed/dataset.h"
#include "formats/hdf5/description.h"
#include "formats/hdf5/driver.h"
#include "io/cached_blocks.h"
#include "io/needs.h"

namespace dlfeed::formats::hdf5 {

/// Some neighbouring rows of an array.
struct Rows {
  std::uint64_t first;
  std::uint64_t count;

  std::uint64_t end() const { return first + count; }
};

/// Where an array's stored elements lie, and how to fetch them with no call of the library. A contiguous array is one
/// chunk. The chunks that cover the same rows are a band.
class Chunks {
 public:
  /// Null where only the library can read the array. `element_bytes` is the size in the file.
  static std::unique_ptr<Chunks> locate(Container& container, hid_t dataset, const Description& array,
                                        std::size_t element_bytes);

  Chunks(io::File file, const Description& array, std::size_t element_bytes);

  /// False if a chunk of these rows was never written, or is lost from the index.
  bool has(Rows rows) const;
  void read(Rows rows, std::span<std::byte> into, ReadContext& context) const;

  void add_needs(Rows rows, io::Needs& needs) const;
  /// The first row that reaches beyond the end of the file, if any.
  std::optional<std::uint64_t> first_row_lost() const;

 private:
  struct Piece;

  std::uint64_t chunk_bytes() const { return chunk_[0] * slab_bytes_; }
  template <typename Visit>
  void for_each_piece(Rows rows, const Visit& visit) const;
  bool is_plain(const ChunkPlace& place) const;
  bool read_piece(const Piece& piece, bool wait, ReadContext& context) const;
  void fetch(std::uint64_t offset, std::span<std::byte> into, ReadContext& context) const;
  void decode(const ChunkPlace& place, std::span<std::byte> chunk, Scratch& scratch, ReadContext& context) const;
  void scatter(const Piece& piece, const std::byte* from) const;

  io::File file_;
  std::vector<Filter> filters_;
  /// With at least one axis.
  Lengths shape_;
  Lengths chunk_;
  std::size_t element_bytes_;
  std::uint64_t row_bytes_;
  /// One row of one chunk.
  std::uint64_t slab_bytes_;
  std::uint64_t chunks_in_band_ = 1;
  /// In row-major order.
  std::vector<ChunkPlace> places_;
  io::CachedBlocks cache_;
};

}  // namespace dlfeed::formats::hdf5
