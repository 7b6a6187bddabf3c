#pragma once

#include <string>
#include <vector>

#include "chunks/filters.h"
#include "dlfeed/limits.h"

namespace dlfeed::formats::zarr {

/// The codecs that turn a chunk's bytes into those that are stored. Corruption is a SampleError.
class ByteCodecs {
 public:
  /// Adds the next one that was applied. Throws a SampleError that names one which is unknown. `element_bytes` is for
  /// the shuffle.
  void add(std::string_view name, std::size_t element_bytes = 0);

  /// ", zstd, crc32c", or nothing.
  std::string names() const;
  /// The bytes that they add to any input. Empty if that depends on the content.
  std::optional<std::uint64_t> added_bytes() const;

  /// Fills all of `into`.
  void decode(Bytes stored, std::span<std::byte> into, Scratch& scratch) const;
  /// For content whose size is not known.
  Bytes decode(Bytes stored, const Limits& limits, Scratch& scratch) const;

 private:
  struct Codec {
    std::string_view name;
    /// Null for a checksum, and for one of `chunks::Filter`.
    io::Unpacked (*unpack)(Bytes, std::span<std::byte>) = nullptr;
    chunks::Filter filter{0};
  };

  /// The content lies in `into`, in `stored` or in `scratch`. Empty if `into` is too small.
  std::optional<Bytes> decode_up_to(Bytes stored, std::span<std::byte> into, Scratch& scratch) const;

  std::vector<Codec> codecs_;
};

}  // namespace dlfeed::formats::zarr
