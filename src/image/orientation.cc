#include "image/orientation.h"

#include <cstring>

namespace dlfeed::image {

int orientation_in(Bytes exif) {
  constexpr std::uint16_t kOrientationTag = 0x0112;
  constexpr std::uint16_t kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;  // Tag, type, count and value.

  if (text_of(exif).starts_with(kExifPrefix)) exif = exif.subspan(kExifPrefix.size());
  const bool big_endian = text_of(exif).starts_with("MM");
  const auto number = [&]<typename T>(T /*type*/, std::size_t at) -> std::size_t {
    if (!fits(at, sizeof(T), exif.size())) return 0;
    return big_endian ? load_big_endian<T>(exif, at) : load<T>(exif, at);
  };
  const auto u16 = [&](std::size_t at) { return number(std::uint16_t{}, at); };
  const auto u32 = [&](std::size_t at) { return number(std::uint32_t{}, at); };

  const std::size_t directory = u32(4);
  for (std::size_t i = 0, at = directory + 2; i < u16(directory); ++i, at += kEntryBytes) {
    if (u16(at) != kOrientationTag) continue;
    const std::size_t value = u16(at + 2) == kLongType ? u32(at + 8) : u16(at + 8);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

std::array<std::uint8_t, 26> exif_with(int orientation) {
  const auto value = static_cast<std::uint8_t>(orientation);
  return {'I',  'I',  42, 0, 8, 0, 0, 0,                  // Little-endian, with the directory at byte 8.
          1,    0,                                        // One entry:
          0x12, 0x01, 3,  0, 1, 0, 0, 0, value, 0, 0, 0,  // the orientation, as one short.
          0,    0,    0,  0};                             // No further directory.
}

Pixels turn_upright(const Pixels& stored, int orientation, Scratch& scratch) {
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const Canvas upright(upright_size(stored.size(), orientation), stored, scratch);
  const std::size_t pixel_bytes = stored.pixel_bytes();
  for (int y = 0; y < upright.height; ++y) {
    std::uint8_t* out = upright.writable_row(y);
    for (int x = 0; x < upright.width; ++x, out += pixel_bytes) {
      const int column = transposed ? y : x;
      const int row = transposed ? x : y;
      const auto stored_x = static_cast<std::size_t>(from_right ? stored.width - 1 - column : column);
      std::memcpy(out, stored.row(from_bottom ? stored.height - 1 - row : row) + stored_x * pixel_bytes, pixel_bytes);
    }
  }
  return upright;
}

}  // namespace dlfeed::image
