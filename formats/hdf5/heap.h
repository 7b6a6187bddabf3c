#pragma once

#include <cstddef>
#include <cstdint>

#include "core/bytes.h"
#include "dlfeed/dataset.h"
#include "formats/hdf5/library.h"

namespace dlfeed::formats::hdf5 {

/// A file's global heap, which holds the values of variable-length elements. It has no checksums, and the library hangs
/// or crashes on corruption of it, so we read it ourselves.
class Heap {
 public:
  /// A stored element: a 32-bit length, the address of a collection of values, and a 32-bit number in that.
  static constexpr std::size_t kReferenceBytes = 16;

  /// The heap of the array's file. Empty if its addresses or lengths are not of 64 bits.
  static std::optional<Heap> of(hid_t dataset);
  Heap(FilePtr file, std::uint64_t base) : file_(std::move(file)), base_(base) {}

  /// Reads the value that a stored element refers to. Throws SampleError if the heap is corrupt.
  std::span<std::byte> read(Bytes reference, std::size_t element_bytes, const Limits& limits,
                            ReadContext& context) const;

  void add_requests(Bytes reference, std::size_t element_bytes, const IoContext& io, ReadRequests& requests) const;

 private:
  FilePtr file_;
  /// Addresses do not count the user block.
  std::uint64_t base_;
};

}  // namespace dlfeed::formats::hdf5
