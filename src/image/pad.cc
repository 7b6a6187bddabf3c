#include "image/pad.h"

#include <algorithm>
#include <cstring>

#include "core/cast.h"
#include "core/fail.h"

namespace dlfeed::image {
namespace {

using transforms::PaddingMode;

/// Which of `length` positions stands at `position`, which may lie outside. -1 is the fill.
int source_of(int position, int length, PaddingMode mode) {
  if (position >= 0 && position < length) return position;
  if (mode == PaddingMode::kConstant) return -1;
  if (mode == PaddingMode::kEdge || length == 1) return std::clamp(position, 0, length - 1);
  const int edge_repeats = mode == PaddingMode::kSymmetric ? 1 : 0;
  const int period = 2 * (length - 1 + edge_repeats);
  const int phase = (position % period + period) % period;
  return phase < length ? phase : period - edge_repeats - phase;
}

const std::uint8_t* fill_pixel(const Pixels& pixels, std::span<const double> fill, Scratch& scratch) {
  const auto channels = static_cast<std::size_t>(pixels.channels);
  if (fill.size() != 1 && fill.size() != channels) {
    fail<ArgumentError>("`fill` has {} values, but the image has {} channel(s).", fill.size(), channels);
  }
  const std::span<std::uint8_t> pixel = scratch.allocate<std::uint8_t>(pixels.pixel_bytes());
  for (std::size_t c = 0; c < channels; ++c) {
    cast_elements(&fill[c % fill.size()], DType::kFloat64, &pixel[c * size_of(pixels.dtype)], pixels.dtype, 1);
  }
  return pixel.data();
}

}  // namespace

Pixels pad(const Pixels& pixels, const transforms::Padding& padding, PaddingMode mode, std::span<const double> fill,
           Scratch& scratch) {
  const Canvas padded({pixels.height + padding.top + padding.bottom, pixels.width + padding.left + padding.right},
                      pixels, scratch);
  const std::uint8_t* const filler = fill_pixel(pixels, fill, scratch);
  const std::size_t pixel_bytes = pixels.pixel_bytes();
  for (int y = 0; y < padded.height; ++y) {
    const int row = source_of(y - padding.top, pixels.height, mode);
    std::uint8_t* out = padded.writable_row(y);
    for (int x = 0; x < padded.width;) {
      const int column = row < 0 ? -1 : source_of(x - padding.left, pixels.width, mode);
      const int run = column >= 0 && x == padding.left ? pixels.width : 1;
      const std::uint8_t* in = column < 0 ? filler : pixels.row(row) + static_cast<std::size_t>(column) * pixel_bytes;
      std::memcpy(out + static_cast<std::size_t>(x) * pixel_bytes, in, static_cast<std::size_t>(run) * pixel_bytes);
      x += run;
    }
  }
  return padded;
}

}  // namespace dlfeed::image
