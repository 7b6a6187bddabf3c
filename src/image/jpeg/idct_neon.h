#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "image/jpeg/idct.h"
#include "image/jpeg/lanes.h"

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): the tests have an emulated copy of this beside the real one.

/// Eight sums of products, with 32 bits each.
struct WideSums {
  int32x4_t low;
  int32x4_t high;

  static WideSums of(int16x8_t values, std::int16_t factor) {
    const int16x8_t factors = vdupq_n_s16(factor);
    return {vmull_s16(vget_low_s16(values), vget_low_s16(factors)), vmull_high_s16(values, factors)};
  }
  WideSums plus(int16x8_t values, std::int16_t factor) const {
    const int16x8_t factors = vdupq_n_s16(factor);
    return {vmlal_s16(low, vget_low_s16(values), vget_low_s16(factors)), vmlal_high_s16(high, values, factors)};
  }
  WideSums operator+(const WideSums& other) const { return {vaddq_s32(low, other.low), vaddq_s32(high, other.high)}; }
  WideSums operator-(const WideSums& other) const { return {vsubq_s32(low, other.low), vsubq_s32(high, other.high)}; }

  /// Rounded, shifted, and held to 16 bits.
  template <int kShift>
  int16x8_t narrowed() const {
    return vcombine_s16(vqrshrn_n_s32(low, kShift), vqrshrn_n_s32(high, kShift));
  }
  int16x8_t high_halves() const { return vuzp2q_s16(vreinterpretq_s16_s32(low), vreinterpretq_s16_s32(high)); }
};

/// A pass works on eight lines, columns or rows. Each vector holds one input, or one output, of every line.
class IdctNeon {
 public:
  static bool run(const IdctJob& job) {
    int16x8_t beyond_limit = vdupq_n_s16(0);
    std::int16_t* block = job.coefficients;
    for (std::size_t mcu = 0; mcu < job.mcus; ++mcu) {
      for (std::size_t b = 0; b < job.mcu_blocks; ++b, block += 64) {
        const BlockTarget target = job.targets[b];
        Lines lines = dequantised_rows(block, target.quantiser);
        lines = pass(lines, [](const WideSums& sums) { return sums.narrowed<kColumnShift>(); });
        // This sum is negative just for what is beyond the limit.
        for_each_lane<8>(
            [&](auto i) { beyond_limit = vorrq_s16(beyond_limit, vaddq_s16(lines[i], vdupq_n_s16(kFirstPassLimit))); });
        lines = pass(transposed(lines), [](const WideSums& sums) { return sums.high_halves(); });
        store_columns(lines, target.samples + mcu * target.step, target.stride);
      }
    }
    return vminvq_s16(beyond_limit) >= 0;
  }

 private:
  using Lines = std::array<int16x8_t, 8>;
  using ByteIndices = std::array<std::uint8_t, 16>;

  /// The bytes of a row, counted from the coefficient `start`. A look-up leaves out those beyond its 64.
  static constexpr ByteIndices bytes_of_row(std::size_t row, int start) {
    ByteIndices bytes{};
    for (int i = 0; i < 16; ++i) bytes[i] = static_cast<std::uint8_t>(2 * (kZigzag[row][i / 2] - start) + i % 2);
    return bytes;
  }

  [[gnu::always_inline]] static Lines dequantised_rows(std::int16_t* block, const std::uint16_t* quantiser) {
    std::array<uint8x16x4_t, 2> halves;
    for_each_lane<8>([&](auto i) {
      const int16x8_t values = vmulq_s16(vld1q_s16(block + 8 * i), vreinterpretq_s16_u16(vld1q_u16(quantiser + 8 * i)));
      halves[i / 4].val[i % 4] = vreinterpretq_u8_s16(values);
    });
    std::fill_n(block, 64, 0);
    Lines rows;
    for_each_lane<8>([&](auto row) {
      static constexpr std::array kIndices = {bytes_of_row(row, 0), bytes_of_row(row, 32)};
      const uint8x16_t early = vqtbl4q_u8(halves[0], vld1q_u8(kIndices[0].data()));
      rows[row] = vreinterpretq_s16_u8(vqtbx4q_u8(early, halves[1], vld1q_u8(kIndices[1].data())));
    });
    return rows;
  }

  template <typename Narrow>
  [[gnu::always_inline]] static Lines pass(const Lines& in, Narrow narrow) {
    Lines out;
    for_each_lane<2>([&](auto i) __attribute__((always_inline)) {
      // Outputs 3 and 2 have the first even product of outputs 0 and 1, and the negative of the second.
      const WideSums first = WideSums::of(in[0], kIdctMatrix[i][0]).plus(in[4], kIdctMatrix[i][4]);
      const WideSums second = WideSums::of(in[2], kIdctMatrix[i][2]).plus(in[6], kIdctMatrix[i][6]);
      for_each_lane<2>([&](auto side) __attribute__((always_inline)) {
        const std::size_t output = side == 0 ? i : 3 - i;
        const std::int16_t* const weights = kIdctMatrix[output];
        const WideSums even = side == 0 ? first + second : first - second;
        const WideSums odd =
            WideSums::of(in[1], weights[1]).plus(in[3], weights[3]).plus(in[5], weights[5]).plus(in[7], weights[7]);
        out[output] = narrow(even + odd);
        out[7 - output] = narrow(even - odd);
      });
    });
    return out;
  }

  /// Three perfect shuffles of the 64 numbers.
  [[gnu::always_inline]] static Lines transposed(Lines lines) {
    for_each_lane<3>([&](auto /*round*/) __attribute__((always_inline)) {
      const Lines in = lines;
      for_each_lane<4>([&](auto i) {
        lines[2 * i] = vzip1q_s16(in[i], in[i + 4]);
        lines[2 * i + 1] = vzip2q_s16(in[i], in[i + 4]);
      });
    });
    return lines;
  }

  /// The columns have been shifted by 16 bits, of `kRowShift`.
  [[gnu::always_inline]] static void store_columns(const Lines& columns, std::uint8_t* out, std::size_t stride) {
    uint8x16x4_t bytes;
    for_each_lane<4>([&](auto i) {
      const int8x16_t two =
          vcombine_s8(vqrshrn_n_s16(columns[2 * i], kRowShift - 16), vqrshrn_n_s16(columns[2 * i + 1], kRowShift - 16));
      bytes.val[i] = veorq_u8(vreinterpretq_u8_s8(two), vdupq_n_u8(128));
    });
    static constexpr ByteIndices kFirstRows = {0, 8, 16, 24, 32, 40, 48, 56, 1, 9, 17, 25, 33, 41, 49, 57};
    for_each_lane<4>([&](auto i) {
      const uint8x16_t two_rows = vqtbl4q_u8(bytes, vaddq_u8(vld1q_u8(kFirstRows.data()), vdupq_n_u8(2 * i)));
      vst1_u8(out + 2 * i * stride, vget_low_u8(two_rows));
      vst1_u8(out + (2 * i + 1) * stride, vget_high_u8(two_rows));
    });
  }
};

}  // namespace
}  // namespace dlfeed::image::jpeg
