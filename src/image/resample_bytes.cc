#include "image/resample_bytes.h"

#include <algorithm>

namespace dlfeed::image {
namespace {

/// The channels' numbers again and again, one for each element of an HWC row.
const float* for_each_element(std::span<const float> by_channel, std::size_t width, Scratch& scratch) {
  const std::span<float> repeated = scratch.allocate<float>(width * by_channel.size());
  for (std::size_t i = 0; i < repeated.size(); i += by_channel.size()) std::ranges::copy(by_channel, &repeated[i]);
  return repeated.data();
}

}  // namespace

ByteResampler::ByteResampler(int channels, const Resampling& taps, const Target& target, const Kernels& kernels,
                             Scratch& scratch)
    : y_(taps.y),
      target_(target),
      kernels_(kernels),
      ring_(static_cast<std::size_t>(channels), taps, kernels, scratch),
      job_{.may_overshoot = taps.may_overshoot,
           .channels = static_cast<std::size_t>(channels),
           .stride = ring_.stride(),
           .width = taps.x.outputs(),
           .out_stride = taps.x.outputs() * taps.y.outputs() * size_of(target.dtype),
           .dtype = target.dtype,
           .subtract = target.subtract.data(),
           .multiply = target.multiply.data()},
      runs_upward_(y_.first.front() > y_.first.back()) {
  if (target.planar || channels == 1) return;
  planes_ = scratch.allocate<std::uint8_t>(job_.channels * job_.width);
  merged_ = scratch.allocate<std::uint8_t>(planes_.size());
  subtract_ = for_each_element(target.subtract, job_.width, scratch);
  multiply_ = for_each_element(target.multiply, job_.width, scratch);
  job_.out = reinterpret_cast<std::byte*>(planes_.data());
  job_.out_stride = job_.width;
  job_.dtype = DType::kUInt8;
}

int ByteResampler::take(const Band& band, int top) {
  for (; turn_ < y_.outputs(); ++turn_) {
    const std::size_t output = output_at(turn_);
    const int first = y_.first[output];
    if (first + static_cast<int>(y_.count) > top + band.height) return std::max(first - kMostRowsBack, top);
    ring_.prepare(output, band, top, job_);
    write_row(output);
  }
  kernels_.finish();
  return y_.length;
}

void ByteResampler::write_row(std::size_t output) {
  if (planes_.empty()) {
    job_.out = target_.data + output * job_.width * size_of(target_.dtype);
    return kernels_.vertical(job_);
  }
  kernels_.vertical(job_);
  std::byte* const out = target_.data + output * merged_.size() * size_of(target_.dtype);
  const bool scales = target_.dtype != DType::kUInt8;
  kernels_.merge(planes_.data(), job_.width, job_.channels, job_.width,
                 scales ? merged_.data() : reinterpret_cast<std::uint8_t*>(out));
  if (scales) kernels_.scale({merged_.data(), merged_.size(), subtract_, multiply_, out, target_.dtype});
}

}  // namespace dlfeed::image
