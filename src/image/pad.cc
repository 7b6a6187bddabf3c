#include "image/pad.h"

#include <algorithm>
#include <cstring>

#include "core/cast.h"

namespace dlfeed::image {

using transforms::PaddingMode;

int source_of(int position, int length, PaddingMode mode) {
  if (position >= 0 && position < length) return position;
  if (mode == PaddingMode::kConstant) return -1;
  if (mode == PaddingMode::kEdge || length == 1) return std::clamp(position, 0, length - 1);
  const int edge_repeats = mode == PaddingMode::kSymmetric ? 1 : 0;
  const int period = 2 * (length - 1 + edge_repeats);
  const int phase = (position % period + period) % period;
  return phase < length ? phase : period - edge_repeats - phase;
}

const std::uint8_t* pixel_of(std::span<const double> values, const Pixels& like, Scratch& scratch) {
  const std::span<std::uint8_t> pixel = scratch.allocate<std::uint8_t>(like.pixel_bytes());
  for (int c = 0; c < like.channels; ++c) {
    cast_elements(&values[c % values.size()], DType::kFloat64, &pixel[c * size_of(like.dtype)], like.dtype, 1);
  }
  return pixel.data();
}

void repeat_pixel(std::span<const std::uint8_t> pixel, std::span<std::byte> run) {
  if (run.empty()) return;
  std::memcpy(run.data(), pixel.data(), pixel.size());
  for (std::size_t done = pixel.size(); done < run.size(); done *= 2) {
    std::memcpy(run.data() + done, run.data(), std::min(done, run.size() - done));
  }
}

Pixels pad(const Pixels& pixels, const transforms::Padding& padding, PaddingMode mode, const std::uint8_t* fill,
           Scratch& scratch) {
  const Canvas padded({pixels.height + padding.top + padding.bottom, pixels.width + padding.left + padding.right},
                      pixels, scratch);
  const std::size_t bytes = pixels.pixel_bytes();
  if (mode == PaddingMode::kConstant) repeat_pixel({fill, bytes}, padded.bytes);
  for (int y = 0; y < padded.height; ++y) {
    const int row = source_of(y - padding.top, pixels.height, mode);
    if (row < 0) continue;
    std::uint8_t* const out = padded.writable_row(y);
    std::memcpy(out + padding.left * bytes, pixels.row(row), pixels.row_bytes());
    if (mode == PaddingMode::kConstant) continue;
    const auto extend = [&](int x) {
      std::memcpy(out + x * bytes, pixels.row(row) + source_of(x - padding.left, pixels.width, mode) * bytes, bytes);
    };
    for (int x = 0; x < padding.left; ++x) extend(x);
    for (int x = padding.left + pixels.width; x < padded.width; ++x) extend(x);
  }
  return padded;
}

Planes pad(const Planes& planes, const transforms::Padding& padding, const std::uint8_t* fill, Scratch& scratch) {
  const Planes padded({planes.height + padding.top + padding.bottom, planes.width + padding.left + padding.right},
                      planes, scratch);
  for (int c = 0; c < planes.channels; ++c) {
    std::uint8_t* done = padded.plane(c);
    for (int y = 0; y < planes.height; ++y) {
      std::uint8_t* const row = padded.plane(c, padding.top + y) + padding.left;
      std::fill(done, row, fill[c]);
      done = std::copy_n(planes.plane(c, y), planes.width, row);
    }
    std::fill(done, padded.plane(c) + padded.area(), fill[c]);
  }
  return padded;
}

}  // namespace dlfeed::image
