#pragma once

#include <cstddef>
#include <cstdint>

#include "dlfeed/dataset.h"
#include "formats/hdf5/library.h"
#include "io/file.h"
#include "io/read_requests.h"

namespace dlfeed::formats::hdf5 {

/// A file's global heap, which holds the values of variable-length elements. It has no checksums, and the library hangs
/// or crashes on damage to it, so we read it ourselves.
class Heap {
 public:
  /// A stored element: a 32-bit length, the address of a collection of values, and a 32-bit number in that.
  static constexpr std::size_t kReferenceBytes = 16;

  /// Empty for a file whose addresses or lengths are not of 64 bits.
  static std::optional<Heap> of(hid_t dataset);
  Heap(io::File file, std::uint64_t base) : file_(std::move(file)), base_(base) {}

  /// Damage is a SampleError.
  std::span<std::byte> read(Bytes reference, std::size_t element_bytes, const Limits& limits,
                            ReadContext& context) const;

  void add_requests(Bytes reference, std::size_t element_bytes, io::ReadRequests& requests) const;

 private:
  io::File file_;
  /// Addresses do not count the user block.
  std::uint64_t base_;
};

}  // namespace dlfeed::formats::hdf5
