#pragma once

#include <memory>
#include <optional>
#include <span>

#include "formats/format.h"
#include "formats/hdf5/heap.h"
#include "formats/hdf5/library_reader.h"
#include "io/kept_rows.h"

namespace dlfeed::formats::hdf5 {

/// An HDF5 dataset, ready to be read from many threads: by ourselves where we can, and else through the library. Faults
/// in its bytes are SampleErrors.
class Array {
 public:
  /// How it will be read. Narrow rows that are read one by one are kept in memory.
  enum class Use : std::uint8_t { kSingleRows, kManyRows };

  /// During a visit of the container. `limits` must outlive it.
  Array(std::shared_ptr<Container> container, hid_t dataset, Description description, Use use, const Limits& limits);

  const Description& description() const { return description_; }
  std::uint64_t row_bytes() const { return row_bytes_; }
  /// Null where the library reads.
  const Chunks* chunks() const { return chunks_.get(); }

  /// For people.
  std::string storage() const;

  /// For numbers, which come in native byte order. `into` has their size.
  void read_numbers(Rows rows, std::span<std::byte> into, ReadContext& context) const;

  /// For all other elements: one of a row, without its padding.
  Bytes read_string(std::uint64_t row, ReadContext& context) const;

  /// Of either kind of read. Nothing is known of what the library reads.
  void add_needs(Rows rows, const LocateContext& context) const;

 private:
  void load_elements(Rows rows, std::span<std::byte> into, ReadContext& context) const;
  void read_elements(Rows rows, std::span<std::byte> into, ReadContext& context) const;
  bool is_direct(Rows rows) const { return chunks_ && chunks_->has(rows); }
  std::span<std::byte> read_varying(std::uint64_t row, ReadContext& context) const;

  Description description_;
  const Limits& limits_;
  std::optional<Heap> heap_;
  std::unique_ptr<Chunks> chunks_;
  LibraryReader library_;
  /// As `read_elements` gives them: where elements vary, their references into the heap.
  std::uint64_t row_bytes_;
  io::KeptRows kept_;
};

}  // namespace dlfeed::formats::hdf5
