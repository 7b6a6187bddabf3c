#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "image/encode.h"

/// dlfeed's own lossless format, which `docs/reference/stored-format.md` describes.
namespace dlfeed::image::tiles {

/// What is taken from each byte before it is compressed.
enum class Prediction : std::uint8_t {
  kNone,
  kAbove,
  /// From red and blue, also green's difference from the green above.
  kAboveAndGreen,
};

/// After it come a palette if the mode is P, the end of each tile as 32 bits, and the tiles.
struct Header {
  std::array<char, 8> signature;
  /// Of the bytes from `width` to the end of the last tile.
  std::uint64_t checksum;
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t tile_width;
  std::uint32_t tile_height;
  /// Pillow's name for the channels, padded with zeros.
  std::array<char, 4> mode;
  std::uint8_t channel_bytes;
  std::uint8_t orientation;
  Prediction prediction;
  std::uint8_t reserved;

  std::size_t columns() const { return divide_up(width, tile_width); }
  std::size_t rows() const { return divide_up(height, tile_height); }
  /// Tiles at the right and the bottom end with the image.
  Rect tile_at(std::size_t column, std::size_t row) const {
    const std::size_t left = column * tile_width;
    const std::size_t top = row * tile_height;
    return {static_cast<int>(left), static_cast<int>(top),
            static_cast<int>(std::min<std::size_t>(tile_width, width - left)),
            static_cast<int>(std::min<std::size_t>(tile_height, height - top))};
  }
};
static_assert(sizeof(Header) == 40);

struct Mode {
  std::array<char, 4> name;
  Color color;
};

inline constexpr std::array<Mode, 5> kModes = {{{{'L'}, Color::kGrey},
                                                {{'L', 'A'}, Color::kGreyAlpha},
                                                {{'R', 'G', 'B'}, Color::kRgb},
                                                {{'R', 'G', 'B', 'A'}, Color::kRgba},
                                                {{'P'}, Color::kPalette}}};

inline constexpr std::size_t kGreenPlane = 1;

/// Whether that plane has had green's differences taken from its own.
inline bool follows_green(Prediction prediction, std::size_t plane) {
  return prediction == Prediction::kAboveAndGreen && (plane == 0 || plane == 2);
}

inline std::size_t area_of(const Rect& rect) {
  return static_cast<std::size_t>(rect.width) * static_cast<std::size_t>(rect.height);
}

}  // namespace dlfeed::image::tiles
