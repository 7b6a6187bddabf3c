#pragma once

#include <memory>
#include <optional>
#include <span>

#include "formats/format.h"
#include "formats/hdf5/heap.h"
#include "formats/hdf5/library_reader.h"
#include "io/resident_rows.h"

namespace dlfeed::formats::hdf5 {

/// An HDF5 dataset, ready to be read from many threads: by ourselves where we can, and else through the library. Faults
/// in its bytes are SampleErrors.
class Array {
 public:
  /// How the array will be read. Narrow rows that are read one by one are kept in memory.
  enum class Use : std::uint8_t { kSingleRows, kManyRows };

  /// Must be called during a `Container::Visit`. `limits` must outlive the array.
  Array(std::shared_ptr<Container> container, hid_t dataset, Description description, Use use, const Limits& limits);

  const Description& description() const { return description_; }
  std::uint64_t row_bytes() const { return row_bytes_; }
  /// Null where only the HDF5 library can read the array.
  const chunks::ChunkedArray* chunks() const { return chunks_.get(); }

  /// The layout and the filters, in words.
  std::string storage() const;

  /// Reads rows of numbers, in native byte order. `into` has their size.
  void read_numbers(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const;

  /// `read_numbers`, for a caller that keeps narrow rows in memory itself, and asks for them in large pieces.
  void read_piece(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const;

  /// Reads a row that is one string or variable-length value, without its padding.
  Bytes read_string(std::uint64_t row, ReadContext& context) const;

  /// Lists the reads that these rows will need. It lists none where the HDF5 library reads.
  void add_requests(chunks::Rows rows, ReadContext& context, ReadRequests& requests) const;

  /// For an array of plain numbers. The box is not empty.
  void read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const;
  void locate_box(const Box& box, ReadContext& context, ReadRequests& requests) const;

  /// The number of elements in a variable-length value. Empty where only the HDF5 library can tell.
  std::optional<std::uint32_t> length_of_varying(std::uint64_t row, ReadContext& context) const;

 private:
  bool has_whole_rows(const Box& box) const;
  void load_elements(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const;
  /// Loads what `kept_` asks for.
  void load_to_keep(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const;
  void read_elements(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const;
  bool may_be_kept(chunks::Rows rows) const { return rows.count == 1 || kept_.is_one_piece(); }
  bool is_direct(chunks::Rows rows) const { return chunks_ && chunks_->has(rows); }
  std::span<std::byte> read_varying(std::uint64_t row, ReadContext& context) const;

  Description description_;
  const Limits& limits_;
  std::optional<Heap> heap_;
  std::unique_ptr<chunks::ChunkedArray> chunks_;
  LibraryReader library_;
  /// The size of a row as `read_elements` gives it. A variable-length element counts as its reference into the heap.
  std::uint64_t row_bytes_;
  io::ResidentRows kept_;
  mutable std::atomic<std::uint64_t> pieces_loaded_ = 0;
};

}  // namespace dlfeed::formats::hdf5
