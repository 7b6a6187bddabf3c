#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/writer.h"
#include "formats/hdf5/description.h"

namespace dlfeed::formats::hdf5 {

/// An array that grows by rows, a chunk at a time. It has no name until it is finished, and without one it leaves no
/// trace in the file. It takes the library's lock only to write.
class Appender {
 public:
  /// A chunk has as many rows as fit in `chunk_bytes`, and at least one. `row` has no length of 0.
  Appender(hid_t file, DType dtype, const Shape& row, std::size_t chunk_bytes,
           Compression compression = Compression::kNone);

  void append(Bytes rows);
  /// Appends a row that is a whole chunk. `packed` is the row as `io::compress` has compressed it.
  void append_chunk(Bytes row, std::optional<Bytes> packed);
  bool has_one_row_in_chunk() const { return chunk_[0] == 1; }

  /// Calls `visit` with all rows so far, some at a time.
  void read_back(const std::function<void(Bytes rows)>& visit);

  void finish(const std::string& name);

 private:
  std::size_t chunk_bytes() const { return chunk_[0] * row_bytes_; }
  void create();
  void write_pending();
  void write_chunk(Bytes chunk, std::optional<Bytes> packed, std::uint64_t rows);

  hid_t file_;
  DType dtype_;
  Compression compression_;
  std::size_t row_bytes_;
  Lengths chunk_;
  Id dataset_;
  std::uint64_t rows_written_ = 0;
  std::vector<std::byte> pending_;
};

}  // namespace dlfeed::formats::hdf5
