#pragma once

#include <cstdint>
#include <span>

#include "image/kernels/kernels.h"
#include "image/row_sink.h"
#include "image/taps.h"

namespace dlfeed::image {

/// A ring buffer of the rows that the final, vertical pass reads. When the width is resampled first, they are the
/// source's rows, in planes and resampled horizontally. They are made when first asked for, and row r lies in slot r
/// mod the tap count, so the rows of one output never collide. When the height comes first, an output's source rows are
/// blended and then resampled, which leaves the final pass one row of weight 1.
class Ring {
 public:
  Ring(std::size_t channels, const Resampling& taps, const Kernels& kernels, Scratch& scratch);

  /// The distance, in values, from one channel of a row to the next.
  std::size_t stride() const { return columns_.groups * kernels_.lanes; }

  /// Sets the rows, weights and taps of `job`. `band` starts at row `top`, and holds all of this output's rows.
  void prepare(std::size_t output, const Band& band, int top, VerticalJob& job);

 private:
  void fetch_rows(int y, const Band& band, int top);
  void blend_rows(const std::uint8_t* first_row, const Band& band);
  /// `row` is interleaved if `plane_stride` is 0, and otherwise has planes that far apart.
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
