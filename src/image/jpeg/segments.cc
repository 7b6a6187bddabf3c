#include "image/jpeg/segments.h"

namespace dlfeed::image::jpeg {

std::optional<Segment> take_segment(Bytes& rest) {
  if (rest.size() < 4 || byte_at(rest, 0) != 0xFF) return std::nullopt;
  // The length counts its own two bytes.
  const std::size_t length = load_big_endian<std::uint16_t>(rest, kMarkerBytes);
  if (length < 2 || kMarkerBytes + length > rest.size()) return std::nullopt;
  const Segment segment = {byte_at(rest, 1), rest.subspan(4, length - 2)};
  rest = rest.subspan(kMarkerBytes + length);
  return segment;
}

bool HuffmanSlots::define(Bytes segment) {
  while (segment.size() > 16) {
    const std::size_t is_ac = byte_at(segment, 0) >> 4;
    const std::size_t slot = byte_at(segment, 0) & 15;
    std::size_t codes = 0;
    for (std::size_t length = 1; length <= 16; ++length) codes += byte_at(segment, length);
    if (is_ac > 1 || slot >= kTableSlots || codes > 256 || 17 + codes > segment.size()) return false;
    tables_[is_ac][slot] = segment.subspan(1, 16 + codes);
    segment = segment.subspan(17 + codes);
  }
  return segment.empty();
}

}  // namespace dlfeed::image::jpeg
