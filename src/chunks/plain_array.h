#pragma once

#include "core/boxes.h"

namespace dlfeed::chunks {

/// A row-major array that a file holds as it is. A box of it is read in as few pieces as the gaps between its rows
/// allow.
struct PlainArray {
  /// `to` is where the box's first element goes, in an array with those strides.
  void read(const Box& box, std::byte* to, const Shape& to_strides, ReadContext& context) const;
  /// Fills all of `into`.
  void read(const Box& box, std::span<std::byte> into, ReadContext& context) const {
    read(box, into.data(), strides_of(box.size, element_bytes), context);
  }
  /// The reads that `read` makes.
  void for_each_extent(const Box& box, const std::function<void(Extent)>& visit) const;
  void add_requests(const Box& box, ReadRequests& requests) const;

  const RandomAccessFile& file;
  std::uint64_t offset;
  const Shape& shape;
  std::size_t element_bytes;
};

}  // namespace dlfeed::chunks
