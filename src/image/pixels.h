#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/bytes.h"
#include "dlfeed/dtype.h"
#include "dlfeed/scratch.h"
#include "dlfeed/transforms/values.h"

namespace dlfeed::image {

using transforms::DecodeMode;
using transforms::Interpolation;
using transforms::Size;

struct Rect {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// What the channels mean.
enum class Color : std::uint8_t {
  kGrey,
  kGreyAlpha,
  kRgb,
  kRgba,
  kCmyk,
  kPalette,
  kLab,      ///< CIELAB, with a and b as signed bytes.
  kUnknown,  ///< An array's channels, or the bands of a TIFF, which are all treated alike.
};

constexpr int channels_of(Color color) {
  constexpr std::array kChannels = {1, 2, 3, 4, 4, 1, 3};
  return kChannels[static_cast<std::size_t>(color)];
}

using Palette = std::array<std::array<std::uint8_t, 3>, 256>;

/// A view of decoded rows, with the channels of each pixel side by side.
struct Pixels {
  const std::byte* data = nullptr;
  int width = 0;
  int height = 0;
  int channels = 0;
  DType dtype = DType::kUInt8;
  std::size_t stride = 0;  // Bytes from one row to the next.
  Color color = Color::kUnknown;
  const Palette* palette = nullptr;

  std::size_t pixel_bytes() const { return static_cast<std::size_t>(channels) * size_of(dtype); }
  std::size_t row_bytes() const { return static_cast<std::size_t>(width) * pixel_bytes(); }
  Size size() const { return {height, width}; }
  Rect bounds() const { return {0, 0, width, height}; }

  template <typename T = std::uint8_t>
  const T* row(int y) const {
    return reinterpret_cast<const T*>(data + static_cast<std::size_t>(y) * stride);
  }

  Pixels crop(const Rect& rect) const {
    Pixels part = *this;
    part.data = row<std::byte>(rect.top) + static_cast<std::size_t>(rect.left) * pixel_bytes();
    part.width = rect.width;
    part.height = rect.height;
    return part;
  }
};

/// Writable pixels in scratch memory. Rows follow each other with no gap.
struct Canvas : Pixels {
  Canvas(Size size, Color of_color, DType of_dtype, Scratch& scratch)
      : Canvas(size, {.channels = channels_of(of_color), .dtype = of_dtype, .color = of_color}, scratch) {}

  /// Allocates pixels with the channels, dtype and colour of `like`.
  Canvas(Size size, const Pixels& like, Scratch& scratch) : Pixels(like) {
    width = size.width;
    height = size.height;
    stride = row_bytes();
    bytes = scratch.allocate(stride * static_cast<std::size_t>(height));
    data = bytes.data();
  }

  template <typename T = std::uint8_t>
  T* writable_row(int y) const {
    return reinterpret_cast<T*>(bytes.data() + static_cast<std::size_t>(y) * stride);
  }

  std::span<std::byte> bytes;
};

/// Allocates a palette that is all black.
inline Palette& new_palette(Scratch& scratch) { return scratch.allocate<Palette>(1)[0] = {}; }

}  // namespace dlfeed::image
