#include "image/resample_bytes.h"

#include <algorithm>

namespace dlfeed::image {

ByteResampler::ByteResampler(int channels, const Resampling& taps, const Target& target, const Kernels& kernels,
                             Scratch& scratch)
    : y_(taps.y),
      kernels_(kernels),
      writer_(taps.size(), static_cast<std::size_t>(channels), target, kernels, scratch),
      sums_into_target_(writer_.is_planar() && target.tables.empty() && target.values.empty()),
      job_{.may_overshoot = taps.may_overshoot,
           .channels = static_cast<std::size_t>(channels),
           .stride = 0,
           .width = taps.x.outputs(),
           .out = reinterpret_cast<std::byte*>(writer_.room()),
           .out_stride = sums_into_target_ ? writer_.plane_stride() : writer_.room_stride(),
           .dtype = sums_into_target_ ? target.dtype : DType::kUInt8,
           .subtract = target.subtract.data(),
           .multiply = target.multiply.data()},
      runs_upward_(y_.first.front() > y_.first.back()) {
  if (!taps.only_picks_rows()) job_.stride = ring_.emplace(job_.channels, taps, kernels, scratch).stride();
}

int ByteResampler::take(const Band& band, int top) {
  for (; turn_ < y_.outputs(); ++turn_) {
    const std::size_t output = output_at(turn_);
    const int first = y_.first[output];
    if (first + static_cast<int>(y_.count) > top + band.height) return std::max(first - kMostRowsBack, top);
    if (!ring_) {
      writer_.write(output, band.row(first - top), band.plane_stride);
      continue;
    }
    ring_->prepare(output, band, top, job_);
    if (sums_into_target_) job_.out = writer_.start_of(output);
    kernels_.vertical(job_);
    if (!sums_into_target_) writer_.write(output, writer_.room(), writer_.room_stride());
  }
  kernels_.finish();
  return y_.length;
}

}  // namespace dlfeed::image
