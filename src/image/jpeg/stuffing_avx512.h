#pragma once

#include "image/jpeg/stuffing.h"

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): see avx2.cc.

inline std::uint64_t stuffed_among(__m512i bytes) { return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1)); }

/// Squeezes the stuffed bytes out of each vector, with no branch on them.
inline Unstuffed unstuff_avx512(const std::uint8_t* in, std::size_t count, std::uint8_t* out) {
  std::size_t read = 0;
  std::size_t written = 0;
  std::uint64_t first_is_stuffing = 0;
  for (; read + 64 < count; read += 64) {
    const __m512i bytes = _mm512_loadu_si512(in + read);
    const std::uint64_t stuffed = stuffed_among(bytes);
    const std::uint64_t before_zero = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(in + read + 1), _mm512_setzero_si512());
    if ((stuffed & ~before_zero) != 0) break;
    const std::uint64_t kept = ~(stuffed << 1 | first_is_stuffing);
    // With the bytes themselves as the rest, because on Zen the zeroing form waits for its register's old value.
    _mm512_storeu_si512(out + written, _mm512_mask_compress_epi8(bytes, kept, bytes));
    written += __builtin_popcountll(kept);
    first_is_stuffing = stuffed >> 63;
  }
  read += first_is_stuffing;
  const Unstuffed rest = unstuff(in + read, count - read, out + written);
  return {read + rest.read, written + rest.written};
}

inline std::size_t count_stuffing_avx512(const std::uint8_t* in, std::size_t count) {
  std::size_t found = 0;
  std::size_t at = 0;
  for (; at + 64 <= count; at += 64) found += __builtin_popcountll(stuffed_among(_mm512_loadu_si512(in + at)));
  const std::uint64_t wanted = (std::uint64_t{1} << (count - at)) - 1;
  return found + __builtin_popcountll(stuffed_among(_mm512_loadu_si512(in + at)) & wanted);
}

}  // namespace
}  // namespace dlfeed::image::jpeg
