// This file and `avx512.cc` are compiled for instructions that the CPU may lack. An inline function that they share
// with other files could be the copy that the linker keeps for everyone. So what they include has no linkage, and uses
// C's arrays in place of the standard library's.

#include <immintrin.h>

// After the intrinsics.
#include "image/jpeg/color_vectorised.h"
#include "image/jpeg/idct_avx2.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/stuffing_avx2.h"

namespace dlfeed::image::jpeg {
namespace {

struct Avx2 {
  using Words [[gnu::vector_size(32)]] = std::int16_t;

  static Words load(const void* from) { return Words(_mm256_loadu_si256(static_cast<const __m256i*>(from))); }
  /// A byte for each number.
  static Words load_widened(const void* from) {
    return Words(_mm256_cvtepu8_epi16(_mm_loadu_si128(static_cast<const __m128i*>(from))));
  }
  /// Holds the numbers to 0 to 255, and takes from each vector in turn.
  static void store_bytes(Words even, Words odd, void* to) {
    const __m256i in_turn =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    _mm256_storeu_si256(static_cast<__m256i*>(to),
                        _mm256_shuffle_epi8(_mm256_packus_epi16(__m256i(even), __m256i(odd)), in_turn));
  }
  /// a × factor / 32768
  static Words rounded_fraction(Words a, std::int16_t factor) {
    return Words(_mm256_mulhrs_epi16(__m256i(a), _mm256_set1_epi16(factor)));
  }
  /// (a × a_factor + b × b_factor) / 65536
  static Words rounded_sum(Words a, std::int16_t a_factor, Words b, std::int16_t b_factor) {
    const __m256i factors = _mm256_unpacklo_epi16(_mm256_set1_epi16(a_factor), _mm256_set1_epi16(b_factor));
    const auto sums = [&](__m256i pairs) {
      return _mm256_srai_epi32(_mm256_add_epi32(_mm256_madd_epi16(pairs, factors), _mm256_set1_epi32(32768)), 16);
    };
    return Words(_mm256_packs_epi32(sums(_mm256_unpacklo_epi16(__m256i(a), __m256i(b))),
                                    sums(_mm256_unpackhi_epi16(__m256i(a), __m256i(b)))));
  }
};

}  // namespace

constinit const Kernels kAvx2Kernels = {
    "avx2", true, unstuff_avx2, count_stuffing_avx2, IdctAvx2::run, VectorisedColor<Avx2>::run};

}  // namespace dlfeed::image::jpeg
