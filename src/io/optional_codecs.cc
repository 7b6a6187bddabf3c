// The decompressors that a build may leave out.

#include <algorithm>
#include <cerrno>
#include <limits>

#include "core/components.h"
#include "core/fail.h"
#include "core/handle.h"
#include "io/compression.h"

#if DLFEED_WITH_BLOSC
#include <blosc.h>
#endif
#if DLFEED_WITH_BROTLI
#include <brotli/decode.h>
#endif
#if DLFEED_WITH_LZ4
#include <lz4.h>
#include <lz4frame.h>
#endif
#if DLFEED_WITH_LZF
extern "C" {
#include <lzf.h>
}
#endif
#if DLFEED_WITH_SNAPPY
#include <snappy-c.h>
#endif

namespace dlfeed::io {

#if DLFEED_WITH_BLOSC
Unpacked unpack_blosc(Bytes stored, std::span<std::byte> destination) {
  std::size_t size = 0;
  if (blosc_cbuffer_validate(stored.data(), stored.size(), &size) != 0) fail<SampleError>("The blosc data is corrupt.");
  if (size > destination.size()) return std::nullopt;
  if (blosc_decompress_ctx(stored.data(), destination.data(), size, /*numinternalthreads=*/1) !=
      static_cast<int>(size)) {
    fail<SampleError>("The blosc data is corrupt.");
  }
  return size;
}
#else
Unpacked unpack_blosc(Bytes /*stored*/, std::span<std::byte> /*destination*/) { fail_without("blosc"); }
#endif

#if DLFEED_WITH_BROTLI
Unpacked unpack_brotli(Bytes stream, std::span<std::byte> destination) {
  std::size_t size = destination.size();
  if (BrotliDecoderDecompress(stream.size(), reinterpret_cast<const std::uint8_t*>(stream.data()), &size,
                              reinterpret_cast<std::uint8_t*>(destination.data())) != BROTLI_DECODER_RESULT_SUCCESS)
    fail<SampleError>("The brotli data is corrupt.");
  return size;
}
#else
Unpacked unpack_brotli(Bytes /*stored*/, std::span<std::byte> /*destination*/) { fail_without("brotli"); }
#endif

#if DLFEED_WITH_LZ4
Unpacked unpack_lz4_block(Bytes block, std::span<std::byte> destination) {
  const auto as_int = [](std::size_t size) {
    return static_cast<int>(std::min<std::size_t>(size, LZ4_MAX_INPUT_SIZE));
  };
  const int size = LZ4_decompress_safe(text_of(block).data(), reinterpret_cast<char*>(destination.data()),
                                       as_int(block.size()), as_int(destination.size()));
  if (size < 0) fail<SampleError>("The lz4 data is corrupt.");
  return size;
}

Unpacked unpack_lz4_frame(Bytes frame, std::span<std::byte> destination) {
  LZ4F_dctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  const Handle<LZ4F_dctx, LZ4F_freeDecompressionContext> context(created);
  std::size_t size = destination.size();
  std::size_t taken = frame.size();
  const std::size_t expected = LZ4F_decompress(context.get(), destination.data(), &size, frame.data(), &taken, nullptr);
  if (LZ4F_isError(expected) != 0) fail<SampleError>("The lz4 data is corrupt: {}.", LZ4F_getErrorName(expected));
  return expected == 0 ? Unpacked(size) : std::nullopt;
}
#else
Unpacked unpack_lz4_block(Bytes /*stored*/, std::span<std::byte> /*destination*/) { fail_without("lz4"); }
Unpacked unpack_lz4_frame(Bytes /*stored*/, std::span<std::byte> /*destination*/) { fail_without("lz4"); }
#endif

#if DLFEED_WITH_LZF
Unpacked unpack_lzf(Bytes stored, std::span<std::byte> destination) {
  if (stored.empty()) fail<SampleError>("The lzf data is corrupt.");
  const auto most =
      static_cast<unsigned>(std::min<std::size_t>(destination.size(), std::numeric_limits<unsigned>::max()));
  const unsigned size = lzf_decompress(stored.data(), static_cast<unsigned>(stored.size()), destination.data(), most);
  if (size != 0) return size;
  if (errno != E2BIG) fail<SampleError>("The lzf data is corrupt.");
  return std::nullopt;
}
#else
Unpacked unpack_lzf(Bytes /*stored*/, std::span<std::byte> /*destination*/) { fail_without("lzf"); }
#endif

#if DLFEED_WITH_SNAPPY
Unpacked unpack_snappy(Bytes stream, std::span<std::byte> destination) {
  std::size_t size = destination.size();
  const snappy_status status =
      snappy_uncompress(text_of(stream).data(), stream.size(), reinterpret_cast<char*>(destination.data()), &size);
  if (status == SNAPPY_BUFFER_TOO_SMALL) return std::nullopt;
  if (status != SNAPPY_OK) fail<SampleError>("The snappy data is corrupt.");
  return size;
}
#else
Unpacked unpack_snappy(Bytes /*stored*/, std::span<std::byte> /*destination*/) { fail_without("snappy"); }
#endif

}  // namespace dlfeed::io
