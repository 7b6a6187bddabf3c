#include "image/resample_bytes.h"

#include <algorithm>
#include <utility>

namespace dlfeed::image {
namespace {

std::int32_t fixed_point(double weight) {
  return static_cast<std::int32_t>(weight * (1 << kWeightBits) + (weight < 0 ? -0.5 : 0.5));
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
  if (kernels.has_two_windows && starts_within(taps.first, kernels.lanes / 2, kernels.window))
    return Reach::kTwoWindows;
  return Reach::kAnywhere;
}

/// Lays the taps out for vectors. Lanes beyond the last output repeat it.
ColumnTaps column_taps(const Taps& taps, const Kernels& kernels, Scratch& scratch) {
  const std::size_t lanes = kernels.lanes;
  const std::size_t groups = divide_up(taps.outputs(), lanes);
  const Reach reach = reach_for(taps, kernels);
  const std::span<std::int32_t> offsets = scratch.allocate<std::int32_t>(groups * lanes);
  const std::span<std::int32_t> weights = scratch.allocate<std::int32_t>(groups * lanes * taps.count);
  for (std::size_t group = 0; group < groups; ++group) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t output = std::min(group * lanes + lane, taps.outputs() - 1);
      offsets[group * lanes + lane] = taps.first[output];
      for (std::size_t tap = 0; tap < taps.count; ++tap) {
        weights[(group * taps.count + tap) * lanes + lane] = fixed_point(taps.weights[output * taps.count + tap]);
      }
    }
  }

  const std::size_t window_lanes = reach == Reach::kTwoWindows ? lanes / 2 : lanes;
  const std::span<std::int32_t> windows = scratch.allocate<std::int32_t>(offsets.size() / window_lanes);
  for (std::size_t i = 0; reach != Reach::kAnywhere && i < windows.size(); ++i) {
    const std::span<std::int32_t> sharing = offsets.subspan(i * window_lanes, window_lanes);
    windows[i] = *std::ranges::min_element(sharing);
    for (std::int32_t& offset : sharing) offset = (offset - windows[i]) | kClearHighBytes;
  }
  return {groups, taps.count, reach, windows.data(), offsets.data(), weights.data()};
}

/// Makes the rows that the last, vertical, sum reads.
///
/// Width first, these are the source's rows after the horizontal pass. They are made when first asked for, and row r
/// lies in slot r mod the tap count, so the rows of one output never meet. Height first, an output's source rows are
/// blended and then go through the horizontal pass, which leaves the last sum one row of weight 1.
class Ring {
 public:
  Ring(const Pixels& pixels, const Resampling& taps, const Kernels& kernels, Scratch& scratch)
      : pixels_(pixels),
        taps_(taps),
        kernels_(kernels),
        channels_(static_cast<std::size_t>(pixels.channels)),
        slots_(taps.height_first ? 1 : taps.y.count),
        columns_(column_taps(taps.x, kernels, scratch)),
        plane_stride_(round_up(static_cast<std::size_t>(pixels.width), Scratch::kAlignment)),
        blended_(scratch.allocate<std::uint8_t>(taps.height_first ? pixels.row_bytes() : 0)),
        planes_(scratch.allocate<std::uint8_t>(channels_ * plane_stride_ + kReadSlack)),
        values_(scratch.allocate<std::int32_t>(slots_ * channels_ * stride())),
        held_(scratch.allocate<int>(slots_)),
        rows_(scratch.allocate<const std::int32_t*>(slots_)),
        weights_(scratch.allocate<std::int32_t>(taps.y.count)) {
    std::ranges::fill(held_, -1);
  }

  /// Values from one channel of a row to the next.
  std::size_t stride() const { return columns_.groups * kernels_.lanes; }

  /// Sets the rows, weights and taps of `job` for an output row.
  void prepare(std::size_t output, VerticalJob& job) {
    std::ranges::transform(taps_.y.weights_of(output), weights_.begin(), fixed_point);
    taps_.height_first ? blend_rows(taps_.y.first[output]) : fetch_rows(taps_.y.first[output]);
    job.rows = rows_.data();
    job.weights = weights_.data();
    job.taps = slots_;
  }

 private:
  void fetch_rows(int y) {
    std::size_t slot = static_cast<std::uint32_t>(y) % static_cast<std::uint32_t>(slots_);
    for (const std::int32_t*& row : rows_) {
      std::int32_t* const values = &values_[slot * channels_ * stride()];
      if (std::exchange(held_[slot], y) != y) resample_row(pixels_.row(y), values);
      row = values;
      ++y;
      if (++slot == slots_) slot = 0;
    }
  }

  void blend_rows(int y) {
    kernels_.blend(
        {pixels_.row(y), pixels_.stride, weights_.data(), weights_.size(), blended_.size(), blended_.data()});
    resample_row(blended_.data(), values_.data());
    rows_[0] = values_.data();
    weights_[0] = fixed_point(1.0);
  }

  void resample_row(const std::uint8_t* row, std::int32_t* values) {
    kernels_.split(row, static_cast<std::size_t>(pixels_.width), channels_, planes_.data(), plane_stride_);
    kernels_.horizontal({columns_, planes_.data(), channels_, plane_stride_, values, stride()});
  }

  const Pixels& pixels_;
  const Resampling& taps_;
  const Kernels& kernels_;
  std::size_t channels_;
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

/// The channels' numbers again and again, one for each element of an HWC row.
const float* for_each_element(std::span<const float> by_channel, std::size_t width, Scratch& scratch) {
  const std::span<float> repeated = scratch.allocate<float>(width * by_channel.size());
  for (std::size_t i = 0; i < repeated.size(); i += by_channel.size()) std::ranges::copy(by_channel, &repeated[i]);
  return repeated.data();
}

}  // namespace

void resample_bytes(const Pixels& pixels, const Resampling& taps, const Target& target, const Kernels& kernels,
                    Scratch& scratch) {
  const auto channels = static_cast<std::size_t>(pixels.channels);
  const std::size_t width = taps.x.outputs();
  const std::size_t height = taps.y.outputs();
  const std::size_t plane_row_bytes = width * size_of(target.dtype);
  Ring ring(pixels, taps, kernels, scratch);
  VerticalJob job = {.rows = nullptr,
                     .weights = nullptr,
                     .taps = 0,
                     .channels = channels,
                     .stride = ring.stride(),
                     .width = width,
                     .out = target.data,
                     .out_stride = plane_row_bytes * height,
                     .dtype = target.dtype,
                     .subtract = target.subtract.data(),
                     .multiply = target.multiply.data()};
  const auto sum_rows = [&](std::size_t row) {
    ring.prepare(row, job);
    kernels.vertical(job);
  };

  if (target.planar || channels == 1) {
    for (std::size_t row = 0; row < height; ++row, job.out += plane_row_bytes) sum_rows(row);
    kernels.finish();
    return;
  }

  // For HWC the planes of a row are merged as bytes, and scaled after that.
  const std::span<std::uint8_t> planes = scratch.allocate<std::uint8_t>(channels * width);
  const std::span<std::uint8_t> merged = scratch.allocate<std::uint8_t>(channels * width);
  const float* const subtract = for_each_element(target.subtract, width, scratch);
  const float* const multiply = for_each_element(target.multiply, width, scratch);
  job.out = reinterpret_cast<std::byte*>(planes.data());
  job.out_stride = width;
  job.dtype = DType::kUInt8;
  for (std::size_t row = 0; row < height; ++row) {
    sum_rows(row);
    std::byte* const out = target.data + row * channels * plane_row_bytes;
    const bool scales = target.dtype != DType::kUInt8;
    kernels.merge(planes.data(), width, channels, scales ? merged.data() : reinterpret_cast<std::uint8_t*>(out));
    if (scales) kernels.scale({merged.data(), merged.size(), subtract, multiply, out, target.dtype});
  }
  kernels.finish();
}

}  // namespace dlfeed::image
