#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/bytes.h"
#include "dlfeed/limits.h"
#include "dlfeed/scratch.h"
#include "dlfeed/writer.h"

namespace dlfeed::io {

/// "none", "zstd" or "gzip". Throws ArgumentError for any other.
Compression compression_named(std::string_view name);

/// One zstd frame that states its size, or for gzip one zlib stream. Empty unless that saves a tenth or more.
std::optional<Bytes> compress(Bytes bytes, Compression compression, Scratch& scratch);

/// Writes one zstd frame, and returns its size, or 0 if it does not fit. A `shortest_match` of 0 is the level's own.
std::size_t pack_zstd(Bytes bytes, std::span<std::byte> destination, int level, int shortest_match = 0);

/// The size of the content, or empty if `destination` is too small for it. Corruption is a SampleError.
using Unpacked = std::optional<std::size_t>;

Unpacked unpack_zstd(Bytes frame, std::span<std::byte> destination);
Unpacked unpack_zlib(Bytes stream, std::span<std::byte> destination);
Unpacked unpack_gzip(Bytes file, std::span<std::byte> destination);
/// Decompresses a raw deflate stream, as in a zip file.
Unpacked unpack_deflate(Bytes stream, std::span<std::byte> destination);

/// Any number of gzip files, end to end.
Unpacked unpack_gzip_members(Bytes files, std::span<std::byte> destination);

// A build may lack these codecs. `optional_codecs.cc` has them.

Unpacked unpack_lzf(Bytes stored, std::span<std::byte> destination);
Unpacked unpack_blosc(Bytes stored, std::span<std::byte> destination);
Unpacked unpack_snappy(Bytes stream, std::span<std::byte> destination);
Unpacked unpack_brotli(Bytes stream, std::span<std::byte> destination);
Unpacked unpack_lz4_block(Bytes block, std::span<std::byte> destination);
Unpacked unpack_lz4_frame(Bytes frame, std::span<std::byte> destination);

/// Decompresses content whose size is stated elsewhere, and which must be within the limits.
Bytes unpack_exactly(Unpacked (*unpack)(Bytes, std::span<std::byte>), Bytes packed, std::uint64_t size,
                     const Limits& limits, Scratch& scratch);

/// The size of a zstd frame's content. Throws SampleError if the frame does not state it.
std::uint64_t zstd_content_size(Bytes frame);

std::uint32_t crc32(Bytes bytes);

}  // namespace dlfeed::io
