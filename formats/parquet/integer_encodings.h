#pragma once

#include <cstdint>
#include <vector>

#include "core/bytes.h"

/// Parquet's encodings of integers. Each function fills all of `into`, or throws SampleError.
namespace dlfeed::formats::parquet {

/// Gives out a page's bytes from the front.
class PageCursor {
 public:
  explicit PageCursor(Bytes bytes) : rest_(bytes) {}

  Bytes rest() const { return rest_; }
  Bytes take(std::uint64_t count);
  /// The bytes after a length of four bytes.
  Bytes take_sized() { return take(load<std::uint32_t>(take(4))); }
  std::uint64_t take_varint();

 private:
  Bytes rest_;
};

[[noreturn]] void fail_on_corrupt_page();

/// Numbers of `bits` each, lowest bits first.
template <typename Number>
void unpack_bits(PageCursor& in, unsigned bits, std::span<Number> into);

/// Runs of one number, and groups of packed ones. Levels, booleans and the indices of a dictionary are stored so.
template <typename Number>
void decode_runs(Bytes encoded, unsigned bits, std::span<Number> into);

/// The levels of the oldest writers: `bits` each, highest bits first.
void decode_old_levels(PageCursor& in, unsigned bits, std::span<std::uint8_t> into);

/// Differences between neighbours, packed in blocks. Numbers of 32 bits are the low halves of the results.
std::vector<std::uint64_t> decode_deltas(PageCursor& in, std::size_t count);

}  // namespace dlfeed::formats::parquet
