#pragma once

#include <cstddef>
#include <cstdint>

namespace dlfeed::image {

/// What predicts each byte of a row, from the same byte of the pixels to its left and above.
enum class PngFilter : std::uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

/// Unfiltering may read and write this many bytes beyond each row.
inline constexpr std::size_t kUnfilterSlack = 16;

struct FilteredRow {
  const std::uint8_t* differences;
  const std::uint8_t* above;
  std::uint8_t* out;
  std::size_t count;
  /// From 1 to 8.
  std::size_t pixel_bytes;
};

void unfilter(PngFilter filter, const FilteredRow& row);

}  // namespace dlfeed::image
