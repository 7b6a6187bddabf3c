#include "io/compression.h"

#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/fail.h"
#include "core/handle.h"
#include "core/limit_checks.h"

namespace dlfeed::io {
namespace {

constexpr int kGzipLevel = 6;

template <typename Context>
auto* made(const Context& context) {
  if (!context) throw std::bad_alloc();
  return context.get();
}

/// 0 if it does not fit.
std::size_t pack_zlib(Bytes bytes, std::span<std::byte> destination) {
  thread_local const Handle<libdeflate_compressor, libdeflate_free_compressor> context(
      libdeflate_alloc_compressor(kGzipLevel));
  return libdeflate_zlib_compress(made(context), bytes.data(), bytes.size(), destination.data(), destination.size());
}

/// Takes from `stream` what it has decompressed.
Unpacked inflate(decltype(libdeflate_zlib_decompress_ex)* decompress, Bytes& stream, std::span<std::byte> destination) {
  thread_local const Handle<libdeflate_decompressor, libdeflate_free_decompressor> context(
      libdeflate_alloc_decompressor());
  std::size_t taken = 0;
  std::size_t size = 0;
  const libdeflate_result result =
      decompress(made(context), stream.data(), stream.size(), destination.data(), destination.size(), &taken, &size);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
  if (result != LIBDEFLATE_SUCCESS) fail<SampleError>("The gzip data is corrupt.");
  stream = stream.subspan(taken);
  return size;
}

}  // namespace

Compression compression_named(std::string_view name) {
  if (name == "zstd") return Compression::kZstd;
  if (name == "gzip") return Compression::kGzip;
  if (name != "none") fail<ArgumentError>("compress must be one of 'none', 'zstd', 'gzip', not '{}'.", name);
  return Compression::kNone;
}

std::size_t pack_zstd(Bytes bytes, std::span<std::byte> destination, int level, int shortest_match) {
  thread_local const Handle<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  ZSTD_CCtx_reset(made(context), ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, shortest_match);
  const std::size_t size =
      ZSTD_compress2(context.get(), destination.data(), destination.size(), bytes.data(), bytes.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return 0;
  if (ZSTD_isError(size) != 0) fail("zstd cannot compress: {}.", ZSTD_getErrorName(size));
  return size;
}

std::optional<Bytes> compress(Bytes bytes, Compression compression, Scratch& scratch) {
  if (compression == Compression::kNone || bytes.empty()) return std::nullopt;
  const std::span<std::byte> destination = scratch.allocate(ZSTD_compressBound(bytes.size()));
  const std::size_t size = compression == Compression::kZstd ? pack_zstd(bytes, destination, ZSTD_CLEVEL_DEFAULT)
                                                             : pack_zlib(bytes, destination);
  if (size == 0 || size * 10 > bytes.size() * 9) return std::nullopt;
  return destination.first(size);
}

Unpacked unpack_zstd(Bytes frame, std::span<std::byte> destination) {
  thread_local const Handle<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  const std::size_t size =
      ZSTD_decompressDCtx(made(context), destination.data(), destination.size(), frame.data(), frame.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
  if (ZSTD_isError(size) != 0) fail<SampleError>("The zstd data is corrupt: {}.", ZSTD_getErrorName(size));
  return size;
}

Unpacked unpack_zlib(Bytes stream, std::span<std::byte> destination) {
  return inflate(libdeflate_zlib_decompress_ex, stream, destination);
}

Unpacked unpack_gzip(Bytes file, std::span<std::byte> destination) {
  return inflate(libdeflate_gzip_decompress_ex, file, destination);
}

Unpacked unpack_deflate(Bytes stream, std::span<std::byte> destination) {
  return inflate(libdeflate_deflate_decompress_ex, stream, destination);
}

Unpacked unpack_gzip_members(Bytes files, std::span<std::byte> destination) {
  std::size_t total = 0;
  while (!files.empty()) {
    const Unpacked size = inflate(libdeflate_gzip_decompress_ex, files, destination.subspan(total));
    if (!size) return std::nullopt;
    total += *size;
  }
  return total;
}

Bytes unpack_exactly(Unpacked (*unpack)(Bytes, std::span<std::byte>), Bytes packed, std::uint64_t size,
                     const Limits& limits, Scratch& scratch) {
  check_sample_bytes(size, limits);
  const std::span<std::byte> destination = scratch.allocate(size);
  if (unpack(packed, destination) != size)
    fail<SampleError>("The compressed data is corrupt: it does not hold {} bytes.", size);
  return destination;
}

std::uint64_t zstd_content_size(Bytes frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN) {
    fail<SampleError>("A compressed value is not a zstd frame that states its size.");
  }
  return size;
}

std::uint32_t crc32(Bytes bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace dlfeed::io
