#include "image/jpeg/idct.h"

#include <algorithm>
#include <array>

namespace dlfeed::image::jpeg {
namespace {

using Line = std::array<int, 8>;

Line transform_line(const Line& in, int shift) {
  Line out{};
  for (std::size_t i = 0; i < 4; ++i) {
    int even = 1 << (shift - 1);
    int odd = 0;
    for (std::size_t k = 0; k < 8; ++k) (k % 2 == 0 ? even : odd) += kIdctMatrix[i][k] * in[k];
    out[i] = (even + odd) >> shift;
    out[7 - i] = (even - odd) >> shift;
  }
  return out;
}

bool transform_block(const std::int16_t* block, const std::uint16_t* quantiser, std::uint8_t* out, std::size_t stride) {
  std::array<Line, 8> rows{};
  for (std::size_t x = 0; x < 8; ++x) {
    Line column{};
    // The product wraps at 16 bits, as in libjpeg-turbo.
    for (std::size_t y = 0; y < 8; ++y)
      column[y] = static_cast<std::int16_t>(block[kZigzag[y][x]] * quantiser[kZigzag[y][x]]);
    column = transform_line(column, kColumnShift);
    if (std::ranges::min(column) < -kFirstPassLimit || std::ranges::max(column) >= kFirstPassLimit) return false;
    for (std::size_t y = 0; y < 8; ++y) rows[y][x] = column[y];
  }
  for (const Line& row : rows) {
    std::ranges::transform(transform_line(row, kRowShift), out,
                           [](int value) { return static_cast<std::uint8_t>(std::clamp(value + 128, 0, 255)); });
    out += stride;
  }
  return true;
}

}  // namespace

bool idct(const IdctJob& job) {
  bool is_within_limit = true;
  std::int16_t* block = job.coefficients;
  for (std::size_t mcu = 0; mcu < job.mcus; ++mcu) {
    for (std::size_t b = 0; b < job.mcu_blocks; ++b) {
      const BlockTarget& target = job.targets[b];
      is_within_limit &= transform_block(block, target.quantiser, target.samples + mcu * target.step, target.stride);
      block = std::fill_n(block, 64, 0);
    }
  }
  return is_within_limit;
}

}  // namespace dlfeed::image::jpeg
