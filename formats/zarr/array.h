#pragma once

#include <atomic>

#include "chunks/overlaps.h"
#include "formats/zarr/chunk_store.h"

namespace dlfeed::formats::zarr {

/// Reads boxes of one array. Chunks that serve several reads are decoded once, and kept in the process's cache. Safe
/// from many threads. Faults in its bytes are SampleErrors.
class Array {
 public:
  /// The references must outlive it.
  Array(const Source& source, const std::string& path, const std::string& root_file, Layout layout);

  const Layout& layout() const { return layout_; }

  /// Gives the elements in the byte order in which they are stored. The box is not empty.
  void read(const Box& box, std::span<std::byte> into, ReadContext& context) const;
  /// For an array of strings of any length, and a box of one element.
  Bytes read_string(const Box& box, ReadContext& context) const;
  void locate(const Box& box, const IoContext& io, ReadRequests& requests) const;

 private:
  /// Fills `into`, or returns false if the chunk was never written.
  bool decode(const Shape& coordinates, std::span<std::byte> into, ReadContext& context) const;
  /// The extent of each string, and then their bytes.
  std::vector<std::byte> decode_strings(const Shape& coordinates, ReadContext& context) const;
  /// Empty if the chunk was never written.
  chunks::CachedBlocks::Block cached(const chunks::Overlap& overlap, ReadContext& context) const;
  std::atomic<std::uint64_t>& request_mark(std::uint64_t chunk) const { return requested_[chunk % requested_.size()]; }

  const Limits& limits_;
  Layout layout_;
  ChunkStore store_;
  chunks::CachedBlocks cache_;
  /// One more than the numbers of some shared chunks that are being read ahead, which later samples need not ask for.
  mutable std::vector<std::atomic<std::uint64_t>> requested_;
};

}  // namespace dlfeed::formats::zarr
