#include "image/jpeg/color.h"

#include <algorithm>

namespace dlfeed::image::jpeg {
namespace {

/// What is added before a shift alternates, so that the rounding has no bias.
int chroma_at(const ColorJob& job, std::size_t c, std::ptrdiff_t x) {
  const auto column = [&](std::ptrdiff_t at) {
    return job.is_half_height ? 3 * job.near[c][at] + job.far[c][at] : job.near[c][at];
  };
  if (!job.is_half_width) return job.is_half_height ? (column(x) + (job.is_odd_row ? 2 : 1)) >> 2 : column(x);
  const bool is_odd = x % 2 != 0;
  const int sum = 3 * column(x / 2) + column(x / 2 + (is_odd ? 1 : -1));
  return job.is_half_height ? (sum + (is_odd ? 7 : 8)) >> 4 : (sum + (is_odd ? 2 : 1)) >> 2;
}

}  // namespace

void to_rgb(const ColorJob& job) {
  for (std::size_t x = 0; x < job.count; ++x) {
    const int cb = chroma_at(job, 0, static_cast<std::ptrdiff_t>(x)) - 128;
    const int cr = chroma_at(job, 1, static_cast<std::ptrdiff_t>(x)) - 128;
    // JFIF's factors, in 65536ths.
    const auto luma_plus = [&](int sum) {
      return static_cast<std::uint8_t>(std::clamp(job.luma[x] + ((sum + 32768) >> 16), 0, 255));
    };
    job.out[x] = luma_plus(91881 * cr);
    job.out[job.plane_stride + x] = luma_plus(-22554 * cb - 46802 * cr);
    job.out[2 * job.plane_stride + x] = luma_plus(116130 * cb);
  }
}

}  // namespace dlfeed::image::jpeg
