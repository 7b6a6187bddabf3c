#pragma once

#include <array>

#include "core/bytes.h"
#include "image/pixels.h"

namespace dlfeed::image {

/// What stands before EXIF data in a JPEG, and sometimes elsewhere.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// The orientation that EXIF data states, from 1 to 8. It is 1 if the data is corrupt, or has none.
int orientation_in(Bytes exif);

/// The shortest EXIF data that holds `orientation`, without the prefix.
std::array<std::uint8_t, 26> exif_with(int orientation);

inline Size upright_size(Size stored, int orientation) {
  return orientation >= 5 ? Size(stored.width, stored.height) : stored;
}

Pixels turn_upright(const Pixels& stored, int orientation, Scratch& scratch);

}  // namespace dlfeed::image
