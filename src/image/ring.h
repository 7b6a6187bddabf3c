#pragma once

#include <cstdint>
#include <span>

#include "image/kernels/kernels.h"
#include "image/row_sink.h"
#include "image/taps.h"

namespace dlfeed::image {

/// Makes the rows that the last, vertical, sum reads.
///
/// Width first, these are the source's rows, in planes and resampled horizontally. They are made when first
/// asked for, and row r lies in slot r mod the tap count, so the rows of one output never meet. Height first, an
/// output's source rows are blended and then resampled, which leaves the last sum one row of weight 1.
class Ring {
 public:
  Ring(std::size_t channels, const Resampling& taps, const Kernels& kernels, Scratch& scratch);

  /// Values from one channel of a row to the next.
  std::size_t stride() const { return columns_.groups * kernels_.lanes; }

  /// Sets the rows, weights and taps of `job`. `band` starts at row `top`, and holds all of this output's rows.
  void prepare(std::size_t output, const Band& band, int top, VerticalJob& job);

 private:
  void fetch_rows(int y, const Band& band, int top);
  void blend_rows(const std::uint8_t* first_row, const Band& band);
  /// `plane_stride` is as a Band's.
  void resample_row(const std::uint8_t* row, std::size_t plane_stride, std::int32_t* values);

  const Resampling& taps_;
  const Kernels& kernels_;
  std::size_t channels_;
  std::size_t width_;
  std::size_t slots_;
  ColumnTaps columns_;
  std::size_t plane_stride_;
  std::span<std::uint8_t> blended_;
  std::span<std::uint8_t> planes_;
  std::span<std::int32_t> values_;
  std::span<int> held_;
  std::span<const std::int32_t*> rows_;
  std::span<std::int32_t> weights_;
};

}  // namespace dlfeed::image
