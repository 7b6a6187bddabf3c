#include "image/ring.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dlfeed::image {
namespace {

std::int32_t fixed_point(double weight) {
  return static_cast<std::int32_t>(weight * (1 << kWeightBits) + std::copysign(0.5, weight));
}

/// Whether each run of `lanes` outputs starts within `window` bytes.
bool starts_within(std::span<const int> first, std::size_t lanes, std::size_t window) {
  for (std::size_t i = 0; i < first.size(); i += lanes) {
    const auto [low, high] = std::ranges::minmax(first.subspan(i, std::min(lanes, first.size() - i)));
    if (static_cast<std::size_t>(high - low) >= window) return false;
  }
  return true;
}

Reach reach_for(const Taps& taps, const Kernels& kernels) {
  if (starts_within(taps.first, kernels.lanes, kernels.window)) return Reach::kOneWindow;
  if (kernels.has_two_windows && starts_within(taps.first, kernels.lanes / 2, kernels.window)) {
    return Reach::kTwoWindows;
  }
  return Reach::kAnywhere;
}

/// Lays the taps out for vectors. Lanes beyond the last output read where it does, with no weight.
ColumnTaps column_taps(const Taps& taps, const Kernels& kernels, Scratch& scratch) {
  const std::size_t lanes = kernels.lanes;
  const std::size_t groups = divide_up(taps.outputs(), lanes);
  const Reach reach = reach_for(taps, kernels);
  const std::span<std::int32_t> offsets = scratch.allocate<std::int32_t>(groups * lanes);
  const std::size_t count = round_up(taps.count, kernels.taps_at_once);
  const std::span<std::int32_t> weights = scratch.allocate<std::int32_t>(groups * lanes * count);
  std::ranges::fill(weights, 0);
  std::fill(std::ranges::copy(taps.first, offsets.begin()).out, offsets.end(), taps.first.back());
  for (std::size_t group = 0; group < groups; ++group) {
    const std::size_t used = std::min(lanes, taps.outputs() - group * lanes);
    for (std::size_t tap = 0; tap < taps.count; ++tap) {
      std::ranges::transform(taps.weights_at(tap).subspan(group * lanes, used), &weights[(group * count + tap) * lanes],
                             [](double weight) { return fixed_point(weight); });
    }
  }

  if (kernels.arrange != nullptr) kernels.arrange(weights.data(), weights.size());

  const std::size_t window_lanes = reach == Reach::kTwoWindows ? lanes / 2 : lanes;
  const std::span<std::int32_t> windows = scratch.allocate<std::int32_t>(offsets.size() / window_lanes);
  for (std::size_t i = 0; reach != Reach::kAnywhere && i < windows.size(); ++i) {
    const std::span<std::int32_t> sharing = offsets.subspan(i * window_lanes, window_lanes);
    windows[i] = *std::ranges::min_element(sharing);
    for (std::int32_t& offset : sharing) offset = (offset - windows[i]) | kClearHighBytes;
  }
  return {groups, count, reach, windows.data(), offsets.data(), weights.data()};
}

}  // namespace

Ring::Ring(std::size_t channels, const Resampling& taps, const Kernels& kernels, Scratch& scratch)
    : taps_(taps),
      kernels_(kernels),
      channels_(channels),
      width_(static_cast<std::size_t>(taps.x.length)),
      slots_(taps.height_first ? 1 : taps.y.count),
      columns_(column_taps(taps.x, kernels, scratch)),
      plane_stride_(round_up(width_, Scratch::kAlignment)),
      blended_(scratch.allocate<std::uint8_t>(taps.height_first ? width_ * channels : 0)),
      planes_(scratch.allocate<std::uint8_t>(channels * plane_stride_ + kReadSlack)),
      values_(scratch.allocate<std::int32_t>(slots_ * channels * stride())),
      held_(scratch.allocate<int>(slots_)),
      rows_(scratch.allocate<const std::int32_t*>(slots_)),
      weights_(scratch.allocate<std::int32_t>(taps.y.count)) {
  std::ranges::fill(held_, -1);
}

void Ring::prepare(std::size_t output, const Band& band, int top, VerticalJob& job) {
  for (std::size_t tap = 0; tap < weights_.size(); ++tap) weights_[tap] = fixed_point(taps_.y.weights_at(tap)[output]);
  const int first = taps_.y.first[output];
  taps_.height_first ? blend_rows(band.row(first - top), band) : fetch_rows(first, band, top);
  job.rows = rows_.data();
  job.weights = weights_.data();
  job.taps = slots_;
}

void Ring::fetch_rows(int y, const Band& band, int top) {
  std::size_t slot = static_cast<std::uint32_t>(y) % static_cast<std::uint32_t>(slots_);
  for (const std::int32_t*& row : rows_) {
    std::int32_t* const values = &values_[slot * channels_ * stride()];
    if (std::exchange(held_[slot], y) != y) resample_row(band.row(y - top), band.plane_stride, values);
    row = values;
    ++y;
    if (++slot == slots_) slot = 0;
  }
}

void Ring::blend_rows(const std::uint8_t* first_row, const Band& band) {
  const bool has_planes = band.plane_stride != 0;
  for (std::size_t c = 0; c < (has_planes ? channels_ : 1); ++c) {
    kernels_.blend({first_row + c * band.plane_stride, band.stride, weights_.data(), weights_.size(),
                    taps_.may_overshoot, has_planes ? width_ : blended_.size(),
                    has_planes ? &planes_[c * plane_stride_] : blended_.data()});
  }
  resample_row(has_planes ? planes_.data() : blended_.data(), has_planes ? plane_stride_ : 0, values_.data());
  rows_[0] = values_.data();
  weights_[0] = fixed_point(1.0);
}

void Ring::resample_row(const std::uint8_t* row, std::size_t plane_stride, std::int32_t* values) {
  if (plane_stride == 0) {
    kernels_.split(row, width_, channels_, planes_.data(), plane_stride_);
    row = planes_.data();
    plane_stride = plane_stride_;
  }
  kernels_.horizontal({columns_, taps_.may_overshoot, row, channels_, plane_stride, values, stride()});
}

}  // namespace dlfeed::image
