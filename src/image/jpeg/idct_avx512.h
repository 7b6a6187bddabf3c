#pragma once

#include <cstring>

#include "image/jpeg/idct.h"

// NOLINTBEGIN(modernize-avoid-c-arrays)

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): see avx2.cc.

/// A block is two vectors of 16-bit numbers, from which one permute can take any 32. So the zigzag and the
/// transposition cost nothing beyond the permutes that pair the inputs.
///
/// A pass works on eight lines, columns or rows. Both halves of an input vector hold the same pair of each line, and
/// are multiplied by two rows of the matrix. So each sum has two outputs of all eight lines.
class IdctAvx512 {
 public:
  static bool run(const IdctJob& job) {
    const IdctAvx512 constants;
    __m512i beyond_limit = _mm512_setzero_si512();
    std::int16_t* block = job.coefficients;
    for (std::size_t mcu = 0; mcu < job.mcus; ++mcu) {
      for (std::size_t b = 0; b < job.mcu_blocks; ++b, block += 64) {
        const BlockTarget target = job.targets[b];
        store_rows(constants.transform(block, target.quantiser, beyond_limit), target.samples + mcu * target.step,
                   target.stride);
      }
    }
    return _mm512_movepi16_mask(beyond_limit) == 0;
  }

 private:
  struct Patterns {
    /// [pair][which two outputs]
    std::int16_t weights[4][2][32];
    std::int16_t from_zigzag[4][32];
    std::int16_t from_columns[4][32];
    std::int16_t from_rows[2][32];
  };

  /// The outputs that the two halves of each of a pass's four sums hold.
  static constexpr int kOutputs[4][2] = {{0, 1}, {2, 3}, {7, 6}, {5, 4}};

  static constexpr Patterns make_patterns() {
    Patterns patterns{};
    // Packing goes by quarters: four numbers of one sum, and then four of the other.
    int packed[8][8] = {};
    for (int sum = 0; sum < 4; ++sum) {
      for (int lane = 0; lane < 16; ++lane) {
        packed[kOutputs[sum][lane / 8]][lane % 8] = sum / 2 * 32 + lane / 4 * 8 + sum % 2 * 4 + lane % 4;
      }
    }
    for (int i = 0; i < 32; ++i) {
      for (int pair = 0; pair < 4; ++pair) {
        const int input = kIdctPairs[pair][i % 2];
        const int line = i / 2 % 8;
        for (int two = 0; two < 2; ++two) patterns.weights[pair][two][i] = kIdctMatrix[2 * two + i / 16][input];
        patterns.from_zigzag[pair][i] = kZigzag[input][line];
        patterns.from_columns[pair][i] = static_cast<std::int16_t>(packed[line][input]);
      }
      // The high halves of the sums, as rows of four outputs: 0 to 3 from the first two sums, and 4 to 7 from the
      // others.
      const int row = i / 4;
      for (int side = 0; side < 2; ++side) {
        const int output = side == 0 ? i % 4 : 3 - i % 4;
        patterns.from_rows[side][i] = static_cast<std::int16_t>(output * 16 + row * 2 + 1);
      }
    }
    return patterns;
  }

  static __m512i load(const void* from) { return _mm512_loadu_si512(from); }

  IdctAvx512() {
    static constexpr Patterns kPatterns = make_patterns();
    for (int pair = 0; pair < 4; ++pair) {
      for (int two = 0; two < 2; ++two) weights_[pair][two] = load(kPatterns.weights[pair][two]);
      from_zigzag_[pair] = load(kPatterns.from_zigzag[pair]);
      from_columns_[pair] = load(kPatterns.from_columns[pair]);
    }
    for (int side = 0; side < 2; ++side) from_rows_[side] = load(kPatterns.from_rows[side]);
  }

  void pass(__m512i low, __m512i high, const __m512i (&patterns)[4], int addend, __m512i (&sums)[4]) const {
    __m512i pairs[4];
    for (int pair = 0; pair < 4; ++pair) pairs[pair] = _mm512_permutex2var_epi16(low, patterns[pair], high);
    for (int two = 0; two < 2; ++two) {
      const auto add_pair = [&](__m512i sum, int pair) {
        return _mm512_dpwssd_epi32(sum, pairs[pair], weights_[pair][two]);
      };
      const __m512i even = add_pair(add_pair(_mm512_set1_epi32(addend), 0), 1);
      const __m512i odd = add_pair(_mm512_madd_epi16(pairs[2], weights_[2][two]), 3);
      sums[two] = _mm512_add_epi32(even, odd);
      sums[2 + two] = _mm512_sub_epi32(even, odd);
    }
  }

  /// Returns the 64 samples, row by row.
  __m512i transform(std::int16_t* block, const std::uint16_t* quantiser, __m512i& beyond_limit) const {
    __m512i halves[2];
    for (std::size_t i = 0; i < 2; ++i) {
      halves[i] = _mm512_mullo_epi16(load(block + 32 * i), load(quantiser + 32 * i));
      _mm512_storeu_si512(block + 32 * i, _mm512_setzero_si512());
    }
    __m512i sums[4];
    pass(halves[0], halves[1], from_zigzag_, 1 << (kColumnShift - 1), sums);
    for (std::size_t i = 0; i < 2; ++i) {
      halves[i] = _mm512_packs_epi32(_mm512_srai_epi32(sums[2 * i], kColumnShift),
                                     _mm512_srai_epi32(sums[2 * i + 1], kColumnShift));
      // This sum is negative just for what is beyond the limit.
      beyond_limit = _mm512_or_si512(beyond_limit, _mm512_add_epi16(halves[i], _mm512_set1_epi16(kFirstPassLimit)));
    }
    pass(halves[0], halves[1], from_columns_, (128 << kRowShift) + (1 << (kRowShift - 1)), sums);
    for (std::size_t i = 0; i < 2; ++i) {
      halves[i] =
          _mm512_srai_epi16(_mm512_permutex2var_epi16(sums[2 * i], from_rows_[i], sums[2 * i + 1]), kRowShift - 16);
    }
    // Each quarter now has the left halves of two rows, and then their right halves.
    return _mm512_shuffle_epi32(_mm512_packus_epi16(halves[0], halves[1]), _MM_PERM_DBCA);
  }

  static void store_rows(__m512i samples, std::uint8_t* out, std::size_t stride) {
    const __m128i quarters[4] = {_mm512_castsi512_si128(samples), _mm512_extracti32x4_epi32(samples, 1),
                                 _mm512_extracti32x4_epi32(samples, 2), _mm512_extracti32x4_epi32(samples, 3)};
    for (const __m128i& two_rows : quarters) {
      _mm_storel_epi64(reinterpret_cast<__m128i*>(out), two_rows);
      _mm_storeh_pi(reinterpret_cast<__m64*>(out + stride), _mm_castsi128_ps(two_rows));
      out += 2 * stride;
    }
  }

  __m512i weights_[4][2];
  __m512i from_zigzag_[4];
  __m512i from_columns_[4];
  __m512i from_rows_[2];
};

}  // namespace
}  // namespace dlfeed::image::jpeg

// NOLINTEND(modernize-avoid-c-arrays)
