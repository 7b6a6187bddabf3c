#include "image/jpeg/progressive_scans.h"

#include <algorithm>

namespace dlfeed::image::jpeg {
namespace {

/// Each function returns false to decline the file.
class ScansReader {
 public:
  ScansReader(const Header& header, const Kernels& kernels, Scratch& scratch)
      : header_(header),
        kernels_(kernels),
        scratch_(scratch),
        huffman_(header.huffman),
        rest_(header.stream),
        unstuffed_(scratch.allocate<std::uint8_t>(rest_.size() + ProgressiveScan::kSlackBytes).data()) {
    for (auto& bits : lowest_bits_) bits.fill(kNoBitYet);
  }

  std::span<ProgressiveScan> read() {
    // Encoders write about ten.
    constexpr std::size_t kMostScans = 64;
    const std::span scans = scratch_.allocate<ProgressiveScan>(kMostScans);
    std::size_t count = 0;
    while (!starts_with_marker(rest_, kEndOfImage)) {
      const std::optional<Segment> segment = take_segment(rest_);
      if (segment && segment->marker == kHuffmanTables && huffman_.define(segment->content)) continue;
      if (!segment || segment->marker != kStartOfScan || count == kMostScans) return {};
      if (!read_scan(segment->content, scans[count++] = {})) return {};
    }
    // Where bits are missing, libjpeg smooths the blocks.
    const auto is_whole = [](const auto& bits) { return std::ranges::max(bits) == 0; };
    return std::ranges::all_of(std::span(lowest_bits_).first(header_.component_count), is_whole) ? scans.first(count)
                                                                                                 : scans.first(0);
  }

 private:
  static constexpr unsigned kNoBitYet = 16;

  // A scan has a count, an id and two table slots for each component, and then the range of coefficients and of bits.
  bool read_scan(Bytes segment, ProgressiveScan& scan) {
    const std::size_t count = segment.empty() ? 0 : byte_at(segment, 0);
    if (count == 0 || segment.size() != 4 + 2 * count || !read_band(segment.last(3), scan)) return false;
    if (count > 1 && !scan.is_dc()) return false;
    Bytes entries = segment.subspan(1, 2 * count);
    for (std::size_t c = 0; c < header_.component_count && !entries.empty(); ++c) {
      if (byte_at(entries, 0) != header_.components[c].id) continue;
      if (!add_component(c, byte_at(entries, 1), scan)) return false;
      entries = entries.subspan(2);
    }
    if (!entries.empty()) return false;

    const bool is_luma_alone = count == 1 && scan.blocks[0] == 0;
    if (is_luma_alone) scan.block_count = 1;
    scan.across = is_luma_alone ? header_.across : 1;
    scan.down = is_luma_alone ? header_.down : 1;
    scan.units_in_line = divide_up(header_.width, header_.mcu_width() / scan.across);
    scan.lines = divide_up(header_.height, header_.mcu_height() / scan.down);
    scan.starts = scratch_.allocate<ScanCursor>(static_cast<std::size_t>(scan.lines) + 1);
    scan.starts[0] = {};

    const Unstuffed done =
        kernels_.unstuff(reinterpret_cast<const std::uint8_t*>(rest_.data()), rest_.size(), unstuffed_);
    scan.stream = std::exchange(unstuffed_, unstuffed_ + done.written);
    scan.stream_bits = 8 * done.written;
    rest_ = rest_.subspan(done.read);
    return true;
  }

  static bool read_band(Bytes ranges, ProgressiveScan& scan) {
    constexpr unsigned kLargestShift = 13;
    const std::size_t last_shift = byte_at(ranges, 2) >> 4;
    scan.first = byte_at(ranges, 0);
    scan.last = byte_at(ranges, 1);
    scan.shift = byte_at(ranges, 2) & 15;
    scan.refines = last_shift != 0;
    return scan.first <= scan.last && scan.last <= (scan.is_dc() ? 0 : kLastPosition) && scan.shift <= kLargestShift &&
           (!scan.refines || last_shift == scan.shift + 1);
  }

  bool add_component(std::size_t c, std::size_t selectors, ProgressiveScan& scan) {
    if (!scan.is_dc() && lowest_bits_[c][0] == kNoBitYet) return false;
    for (std::size_t position = scan.first; position <= scan.last; ++position) {
      const unsigned expected = scan.refines ? scan.shift + 1 : kNoBitYet;
      if (std::exchange(lowest_bits_[c][position], scan.shift) != expected) return false;
    }
    for (std::size_t block = 0; block < header_.mcu_blocks(); ++block) {
      if (header_.component_of(block) == c) scan.blocks[scan.block_count++] = block;
    }
    if (scan.is_dc() && scan.refines) return true;

    SymbolTable& table = scratch_.allocate<SymbolTable>(1)[0];
    scan.tables[c] = &table;
    // A larger value would not fit a coefficient.
    const unsigned largest_size = scan.refines ? 1 : 15 - scan.shift;
    const Bytes codes = scan.is_dc() ? huffman_.dc(selectors) : huffman_.ac(selectors);
    return run_tuned(kernels_, [&] { return table.build(codes, scan.is_dc(), scan.shift, largest_size); });
  }

  const Header& header_;
  const Kernels& kernels_;
  Scratch& scratch_;
  HuffmanSlots huffman_;
  Bytes rest_;
  /// Where the next scan's stream goes.
  std::uint8_t* unstuffed_;
  /// For each component and position, the lowest bit that the scans so far have given.
  std::array<std::array<unsigned, kCoefficients>, kMostComponents> lowest_bits_;
};

}  // namespace

std::span<ProgressiveScan> read_scans(const Header& header, const Kernels& kernels, Scratch& scratch) {
  // A block's DC takes a bit or more. This keeps a header that lies from costing memory.
  if (header.mcus() > 8 * header.stream.size()) return {};
  return ScansReader(header, kernels, scratch).read();
}

}  // namespace dlfeed::image::jpeg
