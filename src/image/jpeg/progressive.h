#pragma once

#include <span>

#include "image/jpeg/mcu_source.h"
#include "image/jpeg/progressive_scans.h"
#include "image/pixels.h"

namespace dlfeed::image::jpeg {

/// The MCUs of a progressive file. It takes one row of them through all scans before the next, so that the coefficients
/// stay in the cache. It checks all that it reads.
class ProgressiveSource final : public McuSource {
 public:
  /// With `knows_starts` it reads only the rectangle's rows, and those only to its right edge. Otherwise it reads whole
  /// rows from the top on, and so finds the scans' `starts`. The arguments must outlive the source.
  ProgressiveSource(const Header& header, std::span<ProgressiveScan> scans, bool knows_starts, const Rect& mcus,
                    const Kernels& kernels, Scratch& scratch);

  bool decode(int top, int bottom, const Take& take) override;

  /// Passes over all rows that have not been read. It returns false to decline the file.
  bool find_starts() { return pass_over_rows(header_.rows()); }

 private:
  /// A line is decoded up to the unit `end`. Only the values of the wanted units matter.
  struct Line {
    const ProgressiveScan& scan;
    int number;
    int end;
    int first_wanted;
    int end_wanted;
  };

  bool pass_over_rows(int end);
  bool decode_row(int row, bool is_wanted);
  std::size_t first_block_of(const Line& line, int unit) const;
  std::optional<ScanCursor> decode_dc(const Line& line) const;
  template <bool kRefines>
  std::optional<ScanCursor> decode_ac(const Line& line) const;
  std::span<std::int16_t> coefficients_of(int begin, int end) const;

  const Header& header_;
  std::span<ProgressiveScan> scans_;
  bool knows_starts_;
  Rect mcus_;
  const Kernels& kernels_;
  /// One row of MCUs, and each block's mask of the AC that are not zero.
  std::span<std::int16_t> coefficients_;
  std::span<std::uint64_t> masks_;
  int next_row_ = 0;
};

}  // namespace dlfeed::image::jpeg
