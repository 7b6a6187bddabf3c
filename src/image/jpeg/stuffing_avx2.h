#pragma once

#include "image/jpeg/stuffing.h"

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): see avx2.cc.

inline std::uint32_t stuffed_among(__m256i bytes) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(-1))));
}

/// Copies a vector at a time, and starts again after each 0xFF.
inline Unstuffed unstuff_avx2(const std::uint8_t* in, std::size_t count, std::uint8_t* out) {
  std::size_t read = 0;
  std::size_t written = 0;
  while (read + 64 < count) {
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in + read));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in + read + 32));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + written), low);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + written + 32), high);
    const std::uint64_t stuffed = stuffed_among(low) | std::uint64_t{stuffed_among(high)} << 32;
    if (stuffed == 0) {
      read += 64;
      written += 64;
      continue;
    }
    const auto kept = static_cast<std::size_t>(__builtin_ctzll(stuffed)) + 1;
    if (in[read + kept] != 0) break;
    read += kept + 1;
    written += kept;
  }
  const Unstuffed rest = unstuff(in + read, count - read, out + written);
  return {read + rest.read, written + rest.written};
}

inline std::size_t count_stuffing_avx2(const std::uint8_t* in, std::size_t count) {
  const auto stuffed_at = [&](std::size_t at) {
    return stuffed_among(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(in + at)));
  };
  std::size_t found = 0;
  std::size_t at = 0;
  for (; at + 32 <= count; at += 32) found += __builtin_popcount(stuffed_at(at));
  return found + __builtin_popcount(stuffed_at(at) & ((1U << (count - at)) - 1));
}

}  // namespace
}  // namespace dlfeed::image::jpeg
