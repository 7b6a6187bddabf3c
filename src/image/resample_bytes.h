#pragma once

#include <optional>

#include "image/kernels/kernels.h"
#include "image/ring.h"
#include "image/row_sink.h"
#include "image/row_writer.h"
#include "image/taps.h"
#include "image/target.h"

namespace dlfeed::image {

/// The fast resampler, for uint8. Each output row is a vertical sum over a small ring of resampled rows, scaled and
/// stored straight into the target. The arithmetic is Pillow's, so the bytes are too. The target is whole once the last
/// row of the source has been taken.
class ByteResampler final : public RowSink {
 public:
  ByteResampler(int channels, const Resampling& taps, const Target& target, const Kernels& kernels, Scratch& scratch);

  int rows_at_once() const override { return static_cast<int>(y_.count) + kMostRowsBack; }
  int take(const Band& band, int top) override;

 private:
  /// Where a cubic lands right on a row it has one tap, and the next output starts above that.
  static constexpr int kMostRowsBack = 2;

  /// Outputs are made in the order of the source's rows.
  std::size_t output_at(std::size_t turn) const { return runs_upward_ ? y_.outputs() - 1 - turn : turn; }

  const Taps& y_;
  const Kernels& kernels_;
  RowWriter writer_;
  /// Whether the vertical pass stores straight into the target, and not through `writer_`.
  bool sums_into_target_;
  /// Empty where the source's rows need no resampling.
  std::optional<Ring> ring_;
  VerticalJob job_;
  bool runs_upward_;
  std::size_t turn_ = 0;
};

}  // namespace dlfeed::image
