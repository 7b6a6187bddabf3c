#include "image/jpeg/progressive.h"

#include <algorithm>
#include <utility>

#include "image/jpeg/progressive_band.h"

namespace dlfeed::image::jpeg {

ProgressiveSource::ProgressiveSource(const Header& header, std::span<ProgressiveScan> scans, bool knows_starts,
                                     const Rect& mcus, const Kernels& kernels, Scratch& scratch)
    : header_(header),
      scans_(scans),
      knows_starts_(knows_starts),
      mcus_(mcus),
      kernels_(kernels),
      coefficients_(scratch.allocate<std::int16_t>(header.columns() * header.mcu_blocks() * kCoefficients)),
      masks_(scratch.allocate<std::uint64_t>(header.columns() * header.mcu_blocks())) {}

std::span<std::int16_t> ProgressiveSource::coefficients_of(int begin, int end) const {
  const std::size_t in_mcu = header_.mcu_blocks() * kCoefficients;
  return coefficients_.first(end * in_mcu).subspan(begin * in_mcu);
}

// The units in an MCU are one or two on each axis, so a shift and a mask stand in for a division.
[[gnu::always_inline]] inline std::size_t ProgressiveSource::first_block_of(const Line& line, int unit) const {
  const int across = line.scan.across;
  const int in_mcu = (line.number & (line.scan.down - 1)) * across + (unit & (across - 1));
  return (unit >> (across - 1)) * header_.mcu_blocks() + in_mcu;
}

[[gnu::always_inline]] inline std::optional<ScanCursor> ProgressiveSource::decode_dc(const Line& line) const {
  const ProgressiveScan& scan = line.scan;
  BitReader reader(scan.stream, scan.starts[line.number].bit);
  Predictors predictors = scan.starts[line.number].predictors;
  for (int unit = 0; unit < line.end; ++unit) {
    std::int16_t* const blocks = &coefficients_[first_block_of(line, unit) * kCoefficients];
    reader.refill();
    for (const std::size_t block : std::span(scan.blocks).first(scan.block_count)) {
      std::int16_t& dc = blocks[block * kCoefficients];
      if (scan.refines) {
        dc = static_cast<std::int16_t>(dc | static_cast<int>(reader.take_ready(1) << scan.shift));
        continue;
      }
      const std::size_t c = header_.component_of(block);
      const BandSymbol difference = scan.tables[c]->peek(reader);
      reader.skip(difference.bits);
      predictors[c] += difference.value;
      if (difference.run != 0 || !std::in_range<std::int16_t>(predictors[c])) return std::nullopt;
      dc = static_cast<std::int16_t>(predictors[c]);
    }
    if (reader.position() > scan.stream_bits) return std::nullopt;
  }
  return ScanCursor{reader.position(), 0, predictors};
}

template <bool kRefines>
[[gnu::always_inline]] inline std::optional<ScanCursor> ProgressiveSource::decode_ac(const Line& line) const {
  const ProgressiveScan& scan = line.scan;
  BandDecoder band(scan, *scan.tables[header_.component_of(scan.blocks[0])], scan.starts[line.number]);
  for (int unit = 0; unit < line.end; ++unit) {
    const std::size_t block = first_block_of(line, unit) + scan.blocks[0];
    std::int16_t* const values = &coefficients_[block * kCoefficients];
    const bool is_sound = kRefines
                              ? band.refine(values, masks_[block], unit >= line.first_wanted && unit < line.end_wanted)
                              : band.start(values, masks_[block]);
    if (!is_sound || band.cursor().bit > scan.stream_bits) return std::nullopt;
  }
  return band.cursor();
}

bool ProgressiveSource::decode_row(int row, bool is_wanted) {
  std::ranges::fill(masks_, 0);
  for (const ProgressiveScan& scan : scans_) {
    const int end_wanted = is_wanted ? std::min((mcus_.left + mcus_.width) * scan.across, scan.units_in_line) : 0;
    for (int number = row * scan.down; number < std::min((row + 1) * scan.down, scan.lines); ++number) {
      const Line line = {scan, number, knows_starts_ ? end_wanted : scan.units_in_line, mcus_.left * scan.across,
                         end_wanted};
      const std::optional<ScanCursor> end = scan.is_dc() ? run_tuned(kernels_, [&] { return decode_dc(line); })
                                            : scan.refines
                                                ? run_tuned(kernels_, [&] { return decode_ac<true>(line); })
                                                : run_tuned(kernels_, [&] { return decode_ac<false>(line); });
      if (!end) return false;
      if (!knows_starts_) scan.starts[number + 1] = *end;
    }
  }
  next_row_ = row + 1;
  return true;
}

bool ProgressiveSource::pass_over_rows(int end) {
  while (!knows_starts_ && next_row_ < end) {
    if (!decode_row(next_row_, false)) return false;
  }
  return true;
}

bool ProgressiveSource::decode(int top, int bottom, const Take& take) {
  // The coefficients outside the rectangle are written but never used, so only those inside have to start as zeros.
  const std::span wanted = coefficients_of(mcus_.left, mcus_.left + mcus_.width);
  if (top == mcus_.top) {
    if (!pass_over_rows(top)) return false;
    std::ranges::fill(wanted, 0);
  }
  for (int row = top; row < bottom; ++row) {
    if (!decode_row(row, true) || !take({row, mcus_.left, mcus_.width, wanted.data()})) return false;
  }
  return true;
}

}  // namespace dlfeed::image::jpeg
