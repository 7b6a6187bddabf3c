#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(modernize-avoid-c-arrays): the kernels include this, and `avx2.cc` says why they have C's arrays.

namespace dlfeed::image::jpeg {

/// A kernel may read and write up to this many bytes beyond a row.
inline constexpr std::size_t kColorSlack = 64;

/// One row of pixels. Where chroma is subsampled, each pixel takes three parts of its nearest sample and one of the
/// next nearest, on each such axis.
struct ColorJob {
  const std::uint8_t* luma;
  /// Cb and Cr. With `is_half_width`, the row starts at an even column, and there is a sample beyond each end.
  const std::uint8_t* near[2];
  const std::uint8_t* far[2];
  bool is_half_width;
  bool is_half_height;
  bool is_odd_row;
  std::size_t count;
  /// Red, green and blue, each `plane_stride` after the last.
  std::uint8_t* out;
  std::size_t plane_stride;
};

/// Upsamples and converts as libjpeg does by default.
void to_rgb(const ColorJob& job);

}  // namespace dlfeed::image::jpeg

// NOLINTEND(modernize-avoid-c-arrays)
