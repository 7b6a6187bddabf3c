#include "image/jpeg/header.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace dlfeed::image::jpeg {
namespace {

constexpr int kLongestSideOfLibjpeg = 65500;

/// Each function returns false to decline the file.
class HeaderReader {
 public:
  bool read(Bytes file, Header& header) {
    if (!text_of(file).starts_with("\xFF\xD8")) return false;
    Bytes rest = file.subspan(kMarkerBytes);
    while (!starts_with_marker(rest, kStartOfScan)) {
      const std::optional<Segment> segment = take_segment(rest);
      if (!segment || !note_segment(segment->marker, segment->content, header)) return false;
    }
    header.stream = rest;
    if (rest.size() >> (kOffsetBits - 3) != 0 || !read_frame(header) || !read_components(header)) return false;
    if (header.is_progressive) return header.restart_interval == 0;
    const std::optional<Segment> scan = take_segment(header.stream);
    return scan && read_only_scan(scan->content, header);
  }

 private:
  bool note_segment(std::size_t marker, Bytes segment, Header& header) {
    switch (marker) {
      case kBaselineFrame:
      case kExtendedFrame:
      case kProgressiveFrame:
        header.is_progressive = marker == kProgressiveFrame;
        return std::exchange(frame_, segment).empty() && !segment.empty();
      case kHuffmanTables:
        return header.huffman.define(segment);
      case kQuantisers:
        return note_quantisers(segment);
      case kRestartInterval:
        if (segment.size() == 2) header.restart_interval = load_big_endian<std::uint16_t>(segment);
        return segment.size() == 2;
      case kAdobe:
        is_rgb_ =
            is_rgb_ || (segment.size() >= 12 && text_of(segment).starts_with("Adobe") && byte_at(segment, 11) == 0);
        return true;
      default:
        return marker == kComment || (marker >= kFirstApplication && marker <= kLastApplication);
    }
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

  bool read_components(Header& header) const {
    for (std::size_t c = 0; c < header.component_count; ++c) {
      const Bytes quantiser = quantiser_of(c) < kTableSlots ? quantisers_[quantiser_of(c)] : Bytes();
      if (quantiser.empty()) return false;
      Component& component = header.components[c];
      component.id = id_of(c);
      for (std::size_t i = 0; i < kCoefficients; ++i) {
        component.quantiser[i] = quantiser.size() == kCoefficients ? load<std::uint8_t>(quantiser, i)
                                                                   : load_big_endian<std::uint16_t>(quantiser, 2 * i);
      }
    }
    return true;
  }

  // A scan has a count, an id and two table slots for each component, and then the range of coefficients and of bits.
  static bool read_only_scan(Bytes segment, Header& header) {
    const std::size_t count = header.component_count;
    constexpr std::string_view kEverything = {"\x00\x3F\x00", 3};
    if (segment.size() != 4 + 2 * count || byte_at(segment, 0) != count) return false;
    for (std::size_t c = 0; c < count; ++c) {
      Component& component = header.components[c];
      component.dc_table = header.huffman.dc(byte_at(segment, 2 + 2 * c));
      component.ac_table = header.huffman.ac(byte_at(segment, 2 + 2 * c));
      if (byte_at(segment, 1 + 2 * c) != component.id || component.dc_table.empty() || component.ac_table.empty())
        return false;
    }
    return text_of(segment).ends_with(kEverything);
  }

  Bytes frame_;
  std::array<Bytes, kTableSlots> quantisers_;
  bool is_rgb_ = false;
};

}  // namespace

std::optional<Header> read_header(Bytes file) {
  Header header;
  return HeaderReader().read(file, header) ? std::optional(header) : std::nullopt;
}

}  // namespace dlfeed::image::jpeg
