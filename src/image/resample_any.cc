#include "image/resample_any.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/cast.h"

namespace dlfeed::image {
namespace {

/// Rounds `sums` to the dtype, and holds them to its range.
void store_sums(std::span<double> sums, DType dtype, void* out) {
  if (is_whole(dtype)) {
    for (double& sum : sums) sum = std::round(sum);
  }
  cast_elements(sums.data(), DType::kFloat64, out, dtype, sums.size());
}

Pixels resample_rows(const Pixels& pixels, const Taps& taps, Scratch& scratch) {
  if (taps.is_identity()) return pixels;
  const Canvas canvas({pixels.height, static_cast<int>(taps.outputs())}, pixels, scratch);
  const auto channels = static_cast<std::size_t>(pixels.channels);
  const std::size_t pixel_bytes = pixels.pixel_bytes();
  const std::span<double> values = scratch.allocate<double>(static_cast<std::size_t>(pixels.width) * channels);
  const std::span<double> sums = scratch.allocate<double>(taps.outputs() * channels);
  for (int y = 0; y < pixels.height; ++y) {
    if (taps.count == 1) {
      for (std::size_t x = 0; x < taps.outputs(); ++x) {
        std::memcpy(canvas.writable_row(y) + x * pixel_bytes,
                    pixels.row(y) + static_cast<std::size_t>(taps.first[x]) * pixel_bytes, pixel_bytes);
      }
      continue;
    }
    cast_elements(pixels.row(y), pixels.dtype, values.data(), DType::kFloat64, values.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      std::size_t at = static_cast<std::size_t>(taps.first[i / channels]) * channels + i % channels;
      sums[i] = 0;
      for (std::size_t tap = 0; tap < taps.count; ++tap, at += channels) {
        const double weight = taps.weights_at(tap)[i / channels];
        if (weight != 0) sums[i] += weight * values[at];  // A NaN must not spread through a tap that is not needed.
      }
    }
    store_sums(sums, pixels.dtype, canvas.writable_row(y));
  }
  return canvas;
}

Pixels resample_columns(const Pixels& pixels, const Taps& taps, Scratch& scratch) {
  if (taps.is_identity()) return pixels;
  const Canvas canvas({static_cast<int>(taps.outputs()), pixels.width}, pixels, scratch);
  const std::span<double> values = scratch.allocate<double>(canvas.stride / size_of(pixels.dtype));
  const std::span<double> sums = scratch.allocate<double>(values.size());
  for (int y = 0; y < canvas.height; ++y) {
    int row = taps.first[static_cast<std::size_t>(y)];
    if (taps.count == 1) {
      std::memcpy(canvas.writable_row(y), pixels.row(row), canvas.stride);
      continue;
    }
    std::ranges::fill(sums, 0.0);
    for (std::size_t tap = 0; tap < taps.count; ++tap) {
      const double weight = taps.weights_at(tap)[static_cast<std::size_t>(y)];
      cast_elements(pixels.row(row++), pixels.dtype, values.data(), DType::kFloat64, values.size());
      for (std::size_t i = 0; weight != 0 && i < sums.size(); ++i) sums[i] += weight * values[i];
    }
    store_sums(sums, pixels.dtype, canvas.writable_row(y));
  }
  return canvas;
}

}  // namespace

void resample_any(const Pixels& source, const Resampling& taps, const Target& target, Scratch& scratch) {
  const Taps& x = taps.x;
  const Taps& y = taps.y;
  const Pixels pixels = taps.height_first ? resample_rows(resample_columns(source, y, scratch), x, scratch)
                                          : resample_columns(resample_rows(source, x, scratch), y, scratch);
  const auto channels = static_cast<std::size_t>(pixels.channels);
  const std::size_t width = x.outputs();
  const std::size_t bytes = size_of(target.dtype);
  const std::span<float> floats = scratch.allocate<float>(width * channels);
  const std::span<std::byte> converted = scratch.allocate(floats.size() * bytes);
  for (std::size_t row = 0; row < y.outputs(); ++row) {
    const auto* in = pixels.row<std::byte>(static_cast<int>(row));
    if (!target.multiply.empty()) {
      cast_elements(in, pixels.dtype, floats.data(), DType::kFloat32, floats.size());
      for (std::size_t i = 0; i < floats.size(); i += channels) {
        for (std::size_t c = 0; c < channels; ++c) {
          floats[i + c] = (floats[i + c] - target.subtract[c]) * target.multiply[c];
        }
      }
      cast_elements(floats.data(), DType::kFloat32, converted.data(), target.dtype, floats.size());
      in = converted.data();
    }
    if (!target.planar) {
      std::memcpy(target.data + row * converted.size(), in, converted.size());
      continue;
    }
    for (std::size_t c = 0; c < channels; ++c) {
      std::byte* out = target.data + (c * y.outputs() + row) * width * bytes;
      for (std::size_t i = 0; i < width; ++i) std::memcpy(out + i * bytes, in + (i * channels + c) * bytes, bytes);
    }
  }
}

}  // namespace dlfeed::image
