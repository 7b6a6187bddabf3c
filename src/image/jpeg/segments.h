#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/bytes.h"

namespace dlfeed::image::jpeg {

/// The byte that follows a marker's 0xFF.
enum Marker : std::uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kProgressiveFrame = 0xC2,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantisers = 0xDB,
  kRestartInterval = 0xDD,
  kFirstApplication = 0xE0,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
};

inline constexpr std::size_t kMarkerBytes = 2;
inline constexpr std::size_t kTableSlots = 4;

inline std::size_t byte_at(Bytes bytes, std::size_t at) { return load<std::uint8_t>(bytes, at); }

inline bool starts_with_marker(Bytes bytes, std::size_t marker) {
  return bytes.size() >= kMarkerBytes && byte_at(bytes, 0) == 0xFF && byte_at(bytes, 1) == marker;
}

struct Segment {
  std::size_t marker;
  Bytes content;
};

/// Takes the segment that `rest` starts with. Empty unless a whole one is there.
std::optional<Segment> take_segment(Bytes& rest);

/// The Huffman tables that a file has defined so far. Each is the number of codes of each length from 1 to 16, and then
/// their symbols.
class HuffmanSlots {
 public:
  /// False for a segment that libjpeg would refuse.
  bool define(Bytes segment);

  /// The tables that a component's byte in a scan's header selects. Empty where there is none.
  Bytes dc(std::size_t selectors) const { return table(0, selectors >> 4); }
  Bytes ac(std::size_t selectors) const { return table(1, selectors & 15); }

 private:
  Bytes table(std::size_t is_ac, std::size_t slot) const { return slot < kTableSlots ? tables_[is_ac][slot] : Bytes(); }

  std::array<std::array<Bytes, kTableSlots>, 2> tables_;
};

}  // namespace dlfeed::image::jpeg
