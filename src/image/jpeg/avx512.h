#pragma once

// Whoever includes this declares the intrinsics first: the real ones, or in tests an emulation of them.

#include "image/jpeg/color_vectorised.h"
#include "image/jpeg/idct_avx512.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/stuffing_avx512.h"

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): see avx2.cc.

/// `avx2.cc` describes the operations.
struct Avx512 {
  using Words [[gnu::vector_size(64)]] = std::int16_t;

  static Words load(const void* from) { return Words(_mm512_loadu_si512(from)); }
  static Words load_widened(const void* from) {
    return Words(_mm512_cvtepu8_epi16(_mm256_loadu_si256(static_cast<const __m256i*>(from))));
  }
  static void store_bytes(Words even, Words odd, void* to) {
    const __m512i in_turn = _mm512_broadcast_i32x4(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    _mm512_storeu_si512(to, _mm512_shuffle_epi8(_mm512_packus_epi16(__m512i(even), __m512i(odd)), in_turn));
  }
  static Words rounded_fraction(Words a, std::int16_t factor) {
    return Words(_mm512_mulhrs_epi16(__m512i(a), _mm512_set1_epi16(factor)));
  }
  static Words rounded_sum(Words a, std::int16_t a_factor, Words b, std::int16_t b_factor) {
    const __m512i factors = _mm512_unpacklo_epi16(_mm512_set1_epi16(a_factor), _mm512_set1_epi16(b_factor));
    const auto sums = [&](__m512i pairs) {
      return _mm512_srai_epi32(_mm512_dpwssd_epi32(_mm512_set1_epi32(32768), pairs, factors), 16);
    };
    return Words(_mm512_packs_epi32(sums(_mm512_unpacklo_epi16(__m512i(a), __m512i(b))),
                                    sums(_mm512_unpackhi_epi16(__m512i(a), __m512i(b)))));
  }
};

constexpr Kernels avx512_kernels(const char* name, bool has_avx2) {
  return {name, has_avx2, unstuff_avx512, count_stuffing_avx512, IdctAvx512::run, VectorisedColor<Avx512>::run};
}

}  // namespace
}  // namespace dlfeed::image::jpeg
