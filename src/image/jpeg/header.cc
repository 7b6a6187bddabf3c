#include "image/jpeg/header.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace dlfeed::image::jpeg {
namespace {

enum Marker : std::uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kHuffmanTables = 0xC4,
  kStartOfScan = 0xDA,
  kQuantisers = 0xDB,
  kRestartInterval = 0xDD,
  kFirstApplication = 0xE0,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
};

constexpr std::size_t kTableSlots = 4;
constexpr int kLongestSideOfLibjpeg = 65500;

std::size_t byte_at(Bytes bytes, std::size_t at) { return load<std::uint8_t>(bytes, at); }

/// Each function returns false to decline the file.
class HeaderReader {
 public:
  bool read(Bytes file, Header& header) {
    if (!text_of(file).starts_with("\xFF\xD8")) return false;
    for (Bytes rest = file.subspan(2); rest.size() >= 4 && byte_at(rest, 0) == 0xFF;) {
      const std::size_t marker = byte_at(rest, 1);
      const std::size_t length = load_big_endian<std::uint16_t>(rest, 2);
      if (length < 2 || length + 2 > rest.size()) return false;
      const Bytes segment = rest.subspan(4, length - 2);
      rest = rest.subspan(length + 2);
      if (marker == kStartOfScan) {
        header.stream = rest;
        return rest.size() >> (kOffsetBits - 3) == 0 && read_frame(header) && read_scan(segment, header);
      }
      if (!note_segment(marker, segment)) return false;
    }
    return false;
  }

 private:
  bool note_segment(std::size_t marker, Bytes segment) {
    switch (marker) {
      case kBaselineFrame:
      case kExtendedFrame:
        return std::exchange(frame_, segment).empty() && !segment.empty();
      case kHuffmanTables:
        return note_huffman_tables(segment);
      case kQuantisers:
        return note_quantisers(segment);
      case kRestartInterval:
        return segment.size() == 2 && load<std::uint16_t>(segment) == 0;
      case kAdobe:
        is_rgb_ =
            is_rgb_ || (segment.size() >= 12 && text_of(segment).starts_with("Adobe") && byte_at(segment, 11) == 0);
        return true;
      default:
        return marker == kComment || (marker >= kFirstApplication && marker <= kLastApplication);
    }
  }

  bool note_huffman_tables(Bytes segment) {
    while (segment.size() > 16) {
      const std::size_t is_ac = byte_at(segment, 0) >> 4;
      const std::size_t slot = byte_at(segment, 0) & 15;
      std::size_t codes = 0;
      for (std::size_t length = 1; length <= 16; ++length) codes += byte_at(segment, length);
      if (is_ac > 1 || slot >= kTableSlots || codes > 256 || 17 + codes > segment.size()) return false;
      huffman_tables_[is_ac][slot] = segment.subspan(1, 16 + codes);
      segment = segment.subspan(17 + codes);
    }
    return segment.empty();
  }

  bool note_quantisers(Bytes segment) {
    while (!segment.empty()) {
      const std::size_t is_wide = byte_at(segment, 0) >> 4;
      const std::size_t slot = byte_at(segment, 0) & 15;
      const std::size_t size = kCoefficients * (1 + is_wide);
      if (is_wide > 1 || slot >= kTableSlots || 1 + size > segment.size()) return false;
      quantisers_[slot] = segment.subspan(1, size);
      segment = segment.subspan(1 + size);
    }
    return true;
  }

  // A frame has the precision, the height, the width and a count, and then three bytes for each component.
  std::size_t id_of(std::size_t component) const { return byte_at(frame_, 6 + 3 * component); }
  std::size_t sampling_of(std::size_t component) const { return byte_at(frame_, 7 + 3 * component); }
  std::size_t quantiser_of(std::size_t component) const { return byte_at(frame_, 8 + 3 * component); }

  bool read_frame(Header& header) const {
    if (frame_.size() < 6 || byte_at(frame_, 0) != 8) return false;
    header.height = load_big_endian<std::uint16_t>(frame_, 1);
    header.width = load_big_endian<std::uint16_t>(frame_, 3);
    header.component_count = byte_at(frame_, 5);
    const auto [shorter, longer] = std::minmax(header.width, header.height);
    if (shorter == 0 || longer > kLongestSideOfLibjpeg) return false;
    if (header.component_count != 1 && header.component_count != 3) return false;
    if (frame_.size() != 6 + 3 * header.component_count) return false;

    const auto across = static_cast<int>(sampling_of(0) >> 4);
    const auto down = static_cast<int>(sampling_of(0) & 15);
    if (across < 1 || across > 2 || down < 1 || down > 2) return false;
    // A lone component has one block in each MCU, whatever its sampling says.
    if (header.component_count == 1) return true;
    header.across = across;
    header.down = down;
    // Under 5 columns, libjpeg upsamples in another way.
    return is_ycbcr() && sampling_of(1) == 0x11 && sampling_of(2) == 0x11 && (across == 1 || header.width >= 5);
  }

  bool is_ycbcr() const {
    const bool has_three_ids = id_of(0) != id_of(1) && id_of(0) != id_of(2) && id_of(1) != id_of(2);
    return has_three_ids && !is_rgb_ && id_of(0) != 'R';
  }

  // A scan has a count, an id and two table slots for each component, and then the range of coefficients and of bits.
  bool read_scan(Bytes segment, Header& header) const {
    const std::size_t count = header.component_count;
    constexpr std::string_view kEverything = {"\x00\x3F\x00", 3};
    if (segment.size() != 4 + 2 * count || byte_at(segment, 0) != count) return false;
    for (std::size_t c = 0; c < count; ++c) {
      const std::size_t dc = byte_at(segment, 2 + 2 * c) >> 4;
      const std::size_t ac = byte_at(segment, 2 + 2 * c) & 15;
      if (byte_at(segment, 1 + 2 * c) != id_of(c) || std::max({dc, ac, quantiser_of(c)}) >= kTableSlots) return false;
      Component& component = header.components[c];
      component.dc_table = huffman_tables_[0][dc];
      component.ac_table = huffman_tables_[1][ac];
      const Bytes quantiser = quantisers_[quantiser_of(c)];
      if (component.dc_table.empty() || component.ac_table.empty() || quantiser.empty()) return false;
      for (std::size_t i = 0; i < kCoefficients; ++i) {
        component.quantiser[i] = quantiser.size() == kCoefficients ? load<std::uint8_t>(quantiser, i)
                                                                   : load_big_endian<std::uint16_t>(quantiser, 2 * i);
      }
    }
    return text_of(segment).ends_with(kEverything);
  }

  Bytes frame_;
  std::array<std::array<Bytes, kTableSlots>, 2> huffman_tables_;
  std::array<Bytes, kTableSlots> quantisers_;
  bool is_rgb_ = false;
};

}  // namespace

std::optional<Header> read_header(Bytes file) {
  Header header;
  return HeaderReader().read(file, header) ? std::optional(header) : std::nullopt;
}

}  // namespace dlfeed::image::jpeg
