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
    // Two MCUs at a time, because one block's instructions wait for each other. An odd one out is done twice.
    for (std::size_t mcu = 0; mcu < job.mcus; mcu += 2) {
      const std::size_t mcus[2] = {mcu, mcu + 1 < job.mcus ? mcu + 1 : mcu};
      for (std::size_t b = 0; b < job.mcu_blocks; ++b) {
        const BlockTarget target = job.targets[b];
        const auto block_of = [&](std::size_t i) { return job.coefficients + (mcus[i] * job.mcu_blocks + b) * 64; };
        __m512i samples[2];
        constants.transform({block_of(0), block_of(1)}, target.quantiser, samples, beyond_limit);
        for (std::size_t i = 0; i < 2; ++i)
          store_rows(samples[i], target.samples + mcus[i] * target.step, target.stride);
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

  [[gnu::always_inline]] void pass(const __m512i (&halves)[2][2], const __m512i (&patterns)[4], int addend,
                                   __m512i (&sums)[2][4]) const {
    __m512i parts[2][2][2];  // [block][which two outputs][even or odd]
#pragma GCC unroll 8
    for (int turn = 0; turn < 8; ++turn) {
      constexpr int kOrder[4] = {0, 2, 1, 3};
      const int pair = kOrder[turn / 2];
      const int block = turn % 2;
      const __m512i inputs = _mm512_permutex2var_epi16(halves[block][0], patterns[pair], halves[block][1]);
      for (int two = 0; two < 2; ++two) {
        __m512i& part = parts[block][two][pair / 2];
        part = pair == 2
                   ? _mm512_madd_epi16(inputs, weights_[pair][two])
                   : _mm512_dpwssd_epi32(pair == 0 ? _mm512_set1_epi32(addend) : part, inputs, weights_[pair][two]);
      }
    }
    for (int block = 0; block < 2; ++block) {
      for (int two = 0; two < 2; ++two) {
        sums[block][two] = _mm512_add_epi32(parts[block][two][0], parts[block][two][1]);
        sums[block][2 + two] = _mm512_sub_epi32(parts[block][two][0], parts[block][two][1]);
      }
    }
  }

  /// Gives each block's 64 samples, row by row.
  [[gnu::always_inline]] void transform(std::int16_t* const (&blocks)[2], const std::uint16_t* quantiser,
                                        __m512i (&samples)[2], __m512i& beyond_limit) const {
    __m512i halves[2][2];
    __m512i sums[2][4];
    const auto for_each_half = [&](auto visit) {
      for (std::size_t block = 0; block < 2; ++block) {
        for (std::size_t i = 0; i < 2; ++i) visit(halves[block][i], blocks[block] + 32 * i, &sums[block][2 * i], i);
      }
    };
    for_each_half([&](__m512i& half, std::int16_t* from, __m512i* /*sums*/, std::size_t i) {
      half = _mm512_mullo_epi16(load(from), load(quantiser + 32 * i));
    });
    for_each_half([&](__m512i& /*half*/, std::int16_t* from, __m512i* /*sums*/, std::size_t /*i*/) {
      _mm512_storeu_si512(from, _mm512_setzero_si512());
    });
    pass(halves, from_zigzag_, 1 << (kColumnShift - 1), sums);
    for_each_half([&](__m512i& half, std::int16_t* /*from*/, __m512i* two, std::size_t /*i*/) {
      half = _mm512_packs_epi32(_mm512_srai_epi32(two[0], kColumnShift), _mm512_srai_epi32(two[1], kColumnShift));
      // This sum is negative just for what is beyond the limit.
      beyond_limit = _mm512_or_si512(beyond_limit, _mm512_add_epi16(half, _mm512_set1_epi16(kFirstPassLimit)));
    });
    pass(halves, from_columns_, (128 << kRowShift) + (1 << (kRowShift - 1)), sums);
    for_each_half([&](__m512i& half, std::int16_t* /*from*/, __m512i* two, std::size_t i) {
      half = _mm512_srai_epi16(_mm512_permutex2var_epi16(two[0], from_rows_[i], two[1]), kRowShift - 16);
    });
    // Packed, each quarter has the left halves of two rows, and then their right halves.
    for (std::size_t block = 0; block < 2; ++block)
      samples[block] = _mm512_shuffle_epi32(_mm512_packus_epi16(halves[block][0], halves[block][1]), _MM_PERM_DBCA);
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
