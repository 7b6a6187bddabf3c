#include "formats/decompression_window.h"

#include <algorithm>

#include "core/limit_checks.h"

namespace dlfeed::formats {
namespace {

/// The window of an xz stream's first block, whose header follows the stream's and lists its filters.
std::uint64_t xz_window(Bytes start) {
  constexpr std::uint8_t kLzma2 = 0x21;
  constexpr unsigned kLargest = 40;
  std::size_t at = 12;
  const auto next = [&] { return at < start.size() ? load<std::uint8_t>(start, at++) : std::uint8_t{0}; };
  if (!text_of(start).starts_with(kXzMagic) || next() == 0) return 0;
  const unsigned flags = next();
  for (const unsigned has_size : {flags & 0x40, flags & 0x80}) {
    while (has_size != 0 && next() >= 0x80) {
    }
  }
  for (unsigned filter = 0; filter <= (flags & 3); ++filter) {
    const std::uint8_t kind = next();
    const std::size_t property_bytes = next();
    if (kind == kLzma2) {
      const unsigned code = std::min<unsigned>(next(), kLargest);
      return std::uint64_t{2 + code % 2} << (code / 2 + 11);
    }
    at += property_bytes;
  }
  return 0;
}

std::uint64_t window_of(Packing packing, Bytes start) {
  // Before an LZMA window come a version, the length of the properties, and the first of them.
  if (packing == Packing::kLzmaInZip) return start.size() < 9 ? 0 : load<std::uint32_t>(start, 5);
  if (packing == Packing::kPpmdInZip) return start.size() < 2 ? 0 : ((load<std::uint16_t>(start) >> 4 & 255) + 1) << 20;
  return xz_window(start);
}

}  // namespace

void check_window(Packing packing, Bytes start, const Limits& limits) {
  check_opening_bytes("The window for unpacking it", window_of(packing, start), limits);
}

}  // namespace dlfeed::formats
