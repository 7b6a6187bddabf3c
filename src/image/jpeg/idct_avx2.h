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
    __m256i beyond_limit = _mm256_setzero_si256();
    // Neighbouring blocks of one component share their quantiser, and tend to take the same branch.
    for (std::size_t b = 0; b < job.mcu_blocks; ++b) {
      const BlockTarget target = job.targets[b];
      const __m256i quantisers[5] = {gather<0>(target.quantiser), gather<1>(target.quantiser),
                                     gather<2>(target.quantiser), gather<3>(target.quantiser),
                                     gather<kCorner>(target.quantiser)};
      for (std::size_t mcu = 0; mcu < job.mcus; ++mcu) {
        std::int16_t* const block = job.coefficients + (mcu * job.mcu_blocks + b) * 64;
        __m256i columns[4];
        if (has_only_corner(block)) {
          transform_corner(_mm256_mullo_epi16(gather<kCorner>(block), quantisers[kCorner]), beyond_limit, columns);
        } else {
          transform(block, quantisers, beyond_limit, columns);
        }
        for (std::size_t i = 0; i < 64; i += 16) store(_mm256_setzero_si256(), block + i);
        store_samples(columns, target.samples + mcu * target.step, target.stride);
      }
    }
    return (_mm256_movemask_epi8(beyond_limit) & 0xAAAAAAAA) == 0;
  }

 private:
  /// Two in five blocks of a photo have only the first four rows and columns. One vector holds all of those: rows 0 and
  /// 2 in pairs, and then rows 1 and 3.
  static constexpr int kCorner = 4;
  static constexpr int kRowAddend = (128 << kRowShift) + (1 << (kRowShift - 1));

  /// Where a lane's coefficient comes in the stream, for the vector of one pair of every column or for `kCorner`.
  static constexpr int position_of(int vector, int lane) {
    return vector == kCorner ? kZigzag[lane % 2 * 2 + lane / 8][lane % 8 / 2]
                             : kZigzag[kIdctPairs[vector][lane % 2]][lane / 2];
  }

  /// How to gather such a vector. Shuffles stay within 16 bytes, so the zigzag is undone from memory. Each load has 16
  /// coefficients, of which the low half of the vector can take the first 8, and the high half the others. For
  /// `kCorner`, both halves get the same 8.
  struct Gather {
    int loads;
    int starts[8];
    std::uint8_t shuffles[8][32];
  };

  static constexpr Gather gather_for(int vector) {
    Gather gather{};
    bool is_taken[16] = {};
    // Where a load would have to start to have this input first in its half.
    const auto start_for = [&](int i) { return position_of(vector, i) - (vector == kCorner ? 0 : i / 8 * 8); };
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

  template <int kVector, typename Number>
  [[gnu::always_inline]] static __m256i gather(const Number* block) {
    static constexpr Gather kGather = gather_for(kVector);
    __m256i pairs = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (int i = 0; i < kGather.loads; ++i) {
      const Number* const start = block + kGather.starts[i];
      const __m256i loaded = kVector == kCorner
                                 ? _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(start)))
                                 : load(start);
      pairs = _mm256_or_si256(pairs, _mm256_shuffle_epi8(loaded, load(kGather.shuffles[i])));
    }
    return pairs;
  }

  struct Outside {
    std::int16_t lanes[32];
  };
  static constexpr Outside outside_corner() {
    Outside outside{};
    for (std::int16_t& lane : outside.lanes) lane = -1;
    for (int lane = 0; lane < 16; ++lane) outside.lanes[position_of(kCorner, lane)] = 0;
    return outside;
  }

  [[gnu::always_inline]] static bool has_only_corner(const std::int16_t* block) {
    static constexpr Outside kOutside = outside_corner();
    const __m256i early = _mm256_or_si256(_mm256_and_si256(load(block), load(kOutside.lanes)),
                                          _mm256_and_si256(load(block + 16), load(kOutside.lanes + 16)));
    const __m256i all = _mm256_or_si256(early, _mm256_or_si256(load(block + 32), load(block + 48)));
    return _mm256_testz_si256(all, all) != 0;
  }

  /// An output's weights for two inputs, as one 32-bit number.
  static constexpr int weights_of(int output, int first, int second, int sign = 1) {
    const auto weight = [&](int input) { return static_cast<std::uint16_t>(sign * kIdctMatrix[output][input]); };
    return static_cast<int>(weight(first) | std::uint32_t{weight(second)} << 16);
  }

  [[gnu::always_inline]] static void note_if_beyond_limit(__m256i first_pass, __m256i& beyond_limit) {
    // This sum is negative just for what is beyond the limit.
    beyond_limit = _mm256_or_si256(beyond_limit, _mm256_add_epi16(first_pass, _mm256_set1_epi16(kFirstPassLimit)));
  }

  /// Gives the outputs as 16 bits. Each half of a result has four lines' output `kOrder[2i]`, and then their output
  /// `kOrder[2i + 1]`.
  template <int kShift>
  [[gnu::always_inline]] static void pass(const __m256i (&pairs)[4], int addend, const int (&order)[4][2],
                                          __m256i (&packed)[4]) {
    const auto product = [&](int output, int pair) {
      return _mm256_madd_epi16(pairs[pair],
                               _mm256_set1_epi32(weights_of(output, kIdctPairs[pair][0], kIdctPairs[pair][1])));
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

  /// Each half of `packed[i]` gets four rows' samples of column 2i, and then those of column 2i + 1.
  [[gnu::always_inline]] static void transform(const std::int16_t* block, const __m256i* quantisers,
                                               __m256i& beyond_limit, __m256i (&packed)[4]) {
    const __m256i columns[4] = {
        _mm256_mullo_epi16(gather<0>(block), quantisers[0]), _mm256_mullo_epi16(gather<1>(block), quantisers[1]),
        _mm256_mullo_epi16(gather<2>(block), quantisers[2]), _mm256_mullo_epi16(gather<3>(block), quantisers[3])};
    pass<kColumnShift>(columns, 1 << (kColumnShift - 1), {{0, 4}, {1, 5}, {2, 6}, {3, 7}}, packed);

    // Each half gets one whole row, in pairs. Transposing those as 32-bit numbers gives each pair of all rows.
    const __m256i to_pairs =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 8, 9, 4, 5, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    for (__m256i& two_rows : packed) {
      note_if_beyond_limit(two_rows, beyond_limit);
      two_rows = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(two_rows, 0xD8), to_pairs);
    }
    const __m256i even[2] = {_mm256_unpacklo_epi32(packed[0], packed[1]), _mm256_unpacklo_epi32(packed[2], packed[3])};
    const __m256i odd[2] = {_mm256_unpackhi_epi32(packed[0], packed[1]), _mm256_unpackhi_epi32(packed[2], packed[3])};
    const __m256i rows[4] = {_mm256_unpacklo_epi64(even[0], even[1]), _mm256_unpackhi_epi64(even[0], even[1]),
                             _mm256_unpacklo_epi64(odd[0], odd[1]), _mm256_unpackhi_epi64(odd[0], odd[1])};
    pass<kRowShift>(rows, kRowAddend, {{0, 1}, {2, 3}, {4, 5}, {6, 7}}, packed);
  }

  /// What `transform` does, for a dequantised `kCorner`.
  [[gnu::always_inline]] static void transform_corner(__m256i corner, __m256i& beyond_limit, __m256i (&packed)[4]) {
    // Four columns fill half a vector, so each sum has two rows: i and i + 4, and each difference 7 - i and 3 - i.
    const __m256i even_rows = _mm256_permute4x64_epi64(corner, 0x44);
    const __m256i odd_rows = _mm256_permute4x64_epi64(corner, 0xEE);
    const auto halves = [](int low, int high) { return _mm256_setr_epi32(low, low, low, low, high, high, high, high); };
    __m256i sums[2];
    __m256i differences[2];
    for (int i = 0; i < 2; ++i) {
      const __m256i even =
          _mm256_add_epi32(_mm256_madd_epi16(even_rows, halves(weights_of(i, 0, 2), weights_of(3 - i, 0, 2))),
                           _mm256_set1_epi32(1 << (kColumnShift - 1)));
      const __m256i odd = _mm256_madd_epi16(odd_rows, halves(weights_of(i, 1, 3), weights_of(3 - i, 1, 3, -1)));
      sums[i] = _mm256_srai_epi32(_mm256_add_epi32(even, odd), kColumnShift);
      differences[i] = _mm256_srai_epi32(_mm256_sub_epi32(even, odd), kColumnShift);
    }
    // Rows 0, 1, 4 and 5, and rows 2, 3, 6 and 7.
    __m256i rows[2] = {_mm256_packs_epi32(sums[0], sums[1]),
                       _mm256_permute4x64_epi64(_mm256_packs_epi32(differences[1], differences[0]), 0x4E)};
    const __m256i to_pairs =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    for (__m256i& four_rows : rows) {
      note_if_beyond_limit(four_rows, beyond_limit);
      four_rows = _mm256_shuffle_epi8(four_rows, to_pairs);
    }

    const __m256i even_columns = _mm256_unpacklo_epi64(rows[0], rows[1]);
    const __m256i odd_columns = _mm256_unpackhi_epi64(rows[0], rows[1]);
    __m256i columns[8];
    for (int i = 0; i < 4; ++i) {
      const __m256i even = _mm256_add_epi32(_mm256_madd_epi16(even_columns, _mm256_set1_epi32(weights_of(i, 0, 2))),
                                            _mm256_set1_epi32(kRowAddend));
      const __m256i odd = _mm256_madd_epi16(odd_columns, _mm256_set1_epi32(weights_of(i, 1, 3)));
      columns[i] = _mm256_srai_epi32(_mm256_add_epi32(even, odd), kRowShift);
      columns[7 - i] = _mm256_srai_epi32(_mm256_sub_epi32(even, odd), kRowShift);
    }
    for (std::size_t i = 0; i < 4; ++i) packed[i] = _mm256_packs_epi32(columns[2 * i], columns[2 * i + 1]);
  }

  [[gnu::always_inline]] static void store_samples(const __m256i (&packed)[4], std::uint8_t* out, std::size_t stride) {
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
