#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(modernize-avoid-c-arrays): the kernels include this, and `avx2.cc` says why they have C's arrays.

namespace dlfeed::image::jpeg {

/// One pass of libjpeg's accurate integer IDCT, all of whose rounding comes after this matrix. Row i gives output i.
/// Output 7 - i is the same sum with the odd inputs negated.
inline constexpr std::int16_t kIdctMatrix[4][8] = {
    {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
    {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
    {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
    {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
};
inline constexpr int kColumnShift = 11;
inline constexpr int kRowShift = 18;

/// The kernels multiply two 16-bit inputs at once and add the products. These go together; the first two are even.
inline constexpr int kIdctPairs[4][2] = {{0, 4}, {2, 6}, {1, 3}, {5, 7}};

/// No photo has a result of the first pass beyond this. libjpeg-turbo's 16-bit sums overflow there.
inline constexpr int kFirstPassLimit = 16384;

/// Where the coefficient of each row and column comes in the stream.
inline constexpr std::uint8_t kZigzag[8][8] = {
    {0, 1, 5, 6, 14, 15, 27, 28},     {2, 4, 7, 13, 16, 26, 29, 42},    {3, 8, 12, 17, 25, 30, 41, 43},
    {9, 11, 18, 24, 31, 40, 44, 53},  {10, 19, 23, 32, 39, 45, 52, 54}, {20, 22, 33, 38, 46, 51, 55, 60},
    {21, 34, 37, 47, 50, 56, 59, 61}, {35, 36, 48, 49, 57, 58, 62, 63},
};

/// Where one of an MCU's blocks goes.
struct BlockTarget {
  const std::uint16_t* quantiser;
  /// For the first MCU. Each later one is `step` further to the right.
  std::uint8_t* samples;
  std::size_t step;
  std::size_t stride;
};

struct IdctJob {
  /// MCU after MCU, aligned to 64 bytes. They are left zero, as the entropy decoder needs them.
  std::int16_t* coefficients;
  std::size_t mcus;
  const BlockTarget* targets;
  std::size_t mcu_blocks;
};

/// Dequantises and transforms blocks. It returns false, and the samples mean nothing, if a first pass was beyond its
/// limit.
bool idct(const IdctJob& job);

}  // namespace dlfeed::image::jpeg

// NOLINTEND(modernize-avoid-c-arrays)
