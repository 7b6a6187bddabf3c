#include "image/tone.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "image/kernels/kernels.h"

namespace dlfeed::image {
namespace {

RgbJob rgb_job(const Planes& planes) { return {planes.bytes, planes.plane_stride, planes.area()}; }

}  // namespace

Histogram histogram_of(const Planes& planes, int channel) {
  // Neighbours often have one level, and would wait for each other at one counter.
  constexpr std::size_t kWays = 4;
  std::array<Histogram, kWays> counts{};
  const std::uint8_t* const levels = planes.plane(channel);
  const std::size_t area = planes.area();
  std::size_t i = 0;
  for (; i + kWays <= area; i += kWays) {
    for (std::size_t way = 0; way < kWays; ++way) ++counts[way][levels[i + way]];
  }
  for (; i < area; ++i) ++counts[0][levels[i]];
  for (std::size_t way = 1; way < kWays; ++way) {
    std::ranges::transform(counts[0], counts[way], counts[0].begin(), std::plus());
  }
  return counts[0];
}

int mean_luma(const Planes& planes, Scratch& scratch) {
  // Sums of 32 bits are faster, and hold this many levels.
  constexpr std::size_t kRun = std::size_t{1} << 20;
  const std::uint8_t* const levels = planes.channels == 1 ? planes.bytes : grey_of(planes, 1, scratch).bytes;
  const std::size_t area = planes.area();
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < area; i += kRun)
    sum += std::accumulate(levels + i, levels + std::min(i + kRun, area), 0U);
  return static_cast<int>((2 * sum + area) / (2 * area));
}

Planes grey_of(const Planes& planes, int channels, Scratch& scratch) {
  const Planes grey(planes.size(), {.channels = channels, .color = channels == 1 ? Color::kGrey : Color::kRgb},
                    scratch);
  if (planes.channels == 1) {
    std::memcpy(grey.bytes, planes.bytes, planes.area());
  } else {
    chosen_kernels().pixels.luma(rgb_job(planes), grey.bytes);
  }
  for (int c = 1; c < channels; ++c) std::memcpy(grey.plane(c), grey.bytes, grey.area());
  return grey;
}

void saturate(const Planes& planes, double factor) {
  chosen_kernels().pixels.saturate(rgb_job(planes), static_cast<float>(factor));
}

void turn_hue(const Planes& planes, double turns) {
  chosen_kernels().pixels.turn_hue(rgb_job(planes), static_cast<int>(turns * 255));
}

}  // namespace dlfeed::image
