#include "io/zstd.h"

#include <zstd.h>

#include "core/fail.h"
#include "core/handle.h"
#include "core/limit_checks.h"

namespace dlfeed::io {

Bytes zstd_compress(Bytes bytes, Scratch& scratch) {
  thread_local const Handle<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  if (!context) throw std::bad_alloc();
  const std::span<std::byte> frame = scratch.allocate(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) fail("zstd cannot compress: {}.", ZSTD_getErrorName(size));
  return frame.first(size);
}

Bytes zstd_decompress(Bytes frame, const Limits& limits, Scratch& scratch) {
  thread_local const Handle<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  if (!context) throw std::bad_alloc();
  const auto promised = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (promised == ZSTD_CONTENTSIZE_ERROR || promised == ZSTD_CONTENTSIZE_UNKNOWN) {
    fail<SampleError>("A compressed value is not a zstd frame that states its size.");
  }
  check_sample_bytes(promised, limits);
  const std::span<std::byte> bytes = scratch.allocate(promised);
  const std::size_t size = ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) fail<SampleError>("A compressed value is damaged: {}.", ZSTD_getErrorName(size));
  return bytes.first(size);
}

}  // namespace dlfeed::io
