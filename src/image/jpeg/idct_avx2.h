#pragma once

#include "image/jpeg/idct.h"

// NOLINTBEGIN(modernize-avoid-c-arrays)

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): see avx2.cc.

/// A pass works on eight lines, columns or rows. Each input vector holds one pair of every line, and each sum one
/// output of every line.
class IdctAvx2 {
 public:
  static bool run(const IdctJob& job) {
    // Shuffles stay within 16 bytes, so the zigzag is undone from memory, where loads can fetch any 16. All blocks are
    // dequantised first, because such loads stall on stores that have only just been made.
    std::int16_t* block = job.coefficients;
    for (std::size_t mcu = 0; mcu < job.mcus; ++mcu) {
      for (std::size_t b = 0; b < job.mcu_blocks; ++b, block += 64) {
        const std::uint16_t* const quantiser = job.targets[b].quantiser;
        for (std::size_t i = 0; i < 64; i += 16)
          store(_mm256_mullo_epi16(load(block + i), load(quantiser + i)), block + i);
      }
    }
    __m256i beyond_limit = _mm256_setzero_si256();
    block = job.coefficients;
    for (std::size_t mcu = 0; mcu < job.mcus; ++mcu) {
      for (std::size_t b = 0; b < job.mcu_blocks; ++b, block += 64) {
        const BlockTarget target = job.targets[b];
        transform(block, target.samples + mcu * target.step, target.stride, beyond_limit);
      }
    }
    return (_mm256_movemask_epi8(beyond_limit) & 0xAAAAAAAA) == 0;
  }

 private:
  /// How to gather one pair of every column. Each load has 16 coefficients, of which the low half of the vector can
  /// take the first 8, and the high half the others.
  struct Gather {
    int loads;
    int starts[8];
    std::uint8_t shuffles[8][32];
  };

  static constexpr Gather gather_for(int pair) {
    Gather gather{};
    bool is_taken[16] = {};
    // Where a load would have to start to have this input first in its half.
    const auto start_for = [&](int i) { return kZigzag[kIdctPairs[pair][i % 2]][i / 2] - i / 8 * 8; };
    for (;; ++gather.loads) {
      int start = 64;
      for (int i = 0; i < 16; ++i) start = !is_taken[i] && start_for(i) < start ? start_for(i) : start;
      if (start == 64) return gather;
      gather.starts[gather.loads] = start = start < 48 ? start : 48;
      for (int i = 0; i < 16; ++i) {
        const int at = start_for(i) - start;
        const bool takes = !is_taken[i] && at < 8;
        is_taken[i] = is_taken[i] || takes;
        for (int byte = 0; byte < 2; ++byte) {
          gather.shuffles[gather.loads][2 * i + byte] = static_cast<std::uint8_t>(takes ? 2 * at + byte : 0x80);
        }
      }
    }
  }

  static __m256i load(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
  static void store(__m256i values, void* to) { _mm256_storeu_si256(static_cast<__m256i*>(to), values); }

  template <int kPair>
  static __m256i gather(const std::int16_t* block) {
    static constexpr Gather kGather = gather_for(kPair);
    __m256i pairs = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (int i = 0; i < kGather.loads; ++i) {
      pairs = _mm256_or_si256(pairs, _mm256_shuffle_epi8(load(block + kGather.starts[i]), load(kGather.shuffles[i])));
    }
    return pairs;
  }

  /// Gives the outputs as 16 bits. Each half of a result has four lines' output `kOrder[2i]`, and then their output
  /// `kOrder[2i + 1]`.
  template <int kShift>
  [[gnu::always_inline]] static void pass(const __m256i (&pairs)[4], int addend, const int (&order)[4][2],
                                          __m256i (&packed)[4]) {
    const auto product = [&](int output, int pair) {
      const auto weight = [&](int i) { return static_cast<std::uint16_t>(kIdctMatrix[output][kIdctPairs[pair][i]]); };
      return _mm256_madd_epi16(pairs[pair],
                               _mm256_set1_epi32(static_cast<int>(weight(0) | std::uint32_t{weight(1)} << 16)));
    };
    __m256i sums[8];
    for (int i = 0; i < 2; ++i) {
      // Outputs 3 and 2 have the first even product of outputs 0 and 1, and the negative of the second.
      const __m256i first = _mm256_add_epi32(product(i, 0), _mm256_set1_epi32(addend));
      const __m256i evens[2] = {_mm256_add_epi32(first, product(i, 1)), _mm256_sub_epi32(first, product(i, 1))};
      for (int side = 0; side < 2; ++side) {
        const int output = side == 0 ? i : 3 - i;
        const __m256i odd = _mm256_add_epi32(product(output, 2), product(output, 3));
        sums[output] = _mm256_srai_epi32(_mm256_add_epi32(evens[side], odd), kShift);
        sums[7 - output] = _mm256_srai_epi32(_mm256_sub_epi32(evens[side], odd), kShift);
      }
    }
    for (int i = 0; i < 4; ++i) packed[i] = _mm256_packs_epi32(sums[order[i][0]], sums[order[i][1]]);
  }

  [[gnu::always_inline]] static void transform(std::int16_t* block, std::uint8_t* out, std::size_t stride,
                                               __m256i& beyond_limit) {
    const __m256i columns[4] = {gather<0>(block), gather<1>(block), gather<2>(block), gather<3>(block)};
    for (std::size_t i = 0; i < 64; i += 16) store(_mm256_setzero_si256(), block + i);
    __m256i packed[4];
    pass<kColumnShift>(columns, 1 << (kColumnShift - 1), {{0, 4}, {1, 5}, {2, 6}, {3, 7}}, packed);

    // Each half gets one whole row, in pairs. Transposing those as 32-bit numbers gives each pair of all rows.
    const __m256i to_pairs =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 8, 9, 4, 5, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    for (__m256i& two_rows : packed) {
      // This sum is negative just for what is beyond the limit.
      beyond_limit = _mm256_or_si256(beyond_limit, _mm256_add_epi16(two_rows, _mm256_set1_epi16(kFirstPassLimit)));
      two_rows = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(two_rows, 0xD8), to_pairs);
    }
    const __m256i even[2] = {_mm256_unpacklo_epi32(packed[0], packed[1]), _mm256_unpacklo_epi32(packed[2], packed[3])};
    const __m256i odd[2] = {_mm256_unpackhi_epi32(packed[0], packed[1]), _mm256_unpackhi_epi32(packed[2], packed[3])};
    const __m256i rows[4] = {_mm256_unpacklo_epi64(even[0], even[1]), _mm256_unpackhi_epi64(even[0], even[1]),
                             _mm256_unpacklo_epi64(odd[0], odd[1]), _mm256_unpackhi_epi64(odd[0], odd[1])};
    pass<kRowShift>(rows, (128 << kRowShift) + (1 << (kRowShift - 1)), {{0, 1}, {2, 3}, {4, 5}, {6, 7}}, packed);

    const __m256i transpose =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    const __m256i left = _mm256_shuffle_epi8(_mm256_packus_epi16(packed[0], packed[1]), transpose);
    const __m256i right = _mm256_shuffle_epi8(_mm256_packus_epi16(packed[2], packed[3]), transpose);
    const __m256i upper = _mm256_unpacklo_epi32(left, right);
    const __m256i lower = _mm256_unpackhi_epi32(left, right);
    const __m128i quarters[4] = {_mm256_castsi256_si128(upper), _mm256_castsi256_si128(lower),
                                 _mm256_extracti128_si256(upper, 1), _mm256_extracti128_si256(lower, 1)};
    for (const __m128i& two_rows : quarters) {
      _mm_storel_epi64(reinterpret_cast<__m128i*>(out), two_rows);
      _mm_storeh_pi(reinterpret_cast<__m64*>(out + stride), _mm_castsi128_ps(two_rows));
      out += 2 * stride;
    }
  }
};

}  // namespace
}  // namespace dlfeed::image::jpeg

// NOLINTEND(modernize-avoid-c-arrays)
