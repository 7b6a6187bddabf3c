#include "transforms/erasure.h"

#include <algorithm>
#include <cstring>

#include "core/cast.h"
#include "transforms/draws.h"

namespace dlfeed::detail {

Erasure::Erasure(const image::Rect& where, std::span<const double> values, int channels, std::uint64_t noise_seed,
                 Scratch& scratch)
    : rect(where),
      base(scratch.allocate<double>(static_cast<std::size_t>(channels))),
      noise(scratch.allocate<double>(values.empty() ? base.size() : 0)),
      seed(noise_seed) {
  for (std::size_t c = 0; c < base.size(); ++c) base[c] = values.empty() ? 0 : values[c % values.size()];
  std::ranges::fill(noise, 1.0);
}

void Erasure::paint(const image::Target& target, image::Size size, Scratch& scratch) const {
  const std::size_t channels = base.size();
  const auto width = static_cast<std::size_t>(rect.width);
  const std::size_t planes = target.planar ? channels : 1;
  const std::size_t run_bytes = width * channels / planes * size_of(target.dtype);
  const std::size_t pixel_bytes = channels / planes * size_of(target.dtype);
  const std::span<double> values = scratch.allocate<double>(width * channels);
  const std::span<std::byte> row = scratch.allocate(planes * run_bytes);
  Rng rng{seed};
  for (int y = 0; y < rect.height; ++y) {
    if (y == 0 || !noise.empty()) {
      // The draws go in the same order for either layout.
      for (std::size_t c = 0; c < channels; ++c) {
        for (std::size_t x = 0; x < width; ++x) {
          values[target.planar ? c * width + x : x * channels + c] =
              noise.empty() ? base[c] : base[c] + noise[c] * transforms::draw_normal(rng);
        }
      }
      cast_elements(values.data(), DType::kFloat64, row.data(), target.dtype, values.size());
    }
    for (std::size_t plane = 0; plane < planes; ++plane) {
      const std::size_t first = (plane * size.height + rect.top + y) * size.width + rect.left;
      std::memcpy(target.data + first * pixel_bytes, row.data() + plane * run_bytes, run_bytes);
    }
  }
}

}  // namespace dlfeed::detail
