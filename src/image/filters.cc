#include "image/filters.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "image/kernels/kernels.h"
#include "image/pad.h"

namespace dlfeed::image {
namespace {

Bell bell_of(int side, double sigma, Scratch& scratch) {
  // What lies further out weighs less than a fiftieth of a level in all.
  constexpr double kSigmasThatCount = 4;
  const auto radius = static_cast<std::size_t>(std::min((side - 1) / 2.0, std::ceil(kSigmasThatCount * sigma - 0.5)));
  const std::span<float> weights = scratch.allocate<float>(radius + 1);
  double sum = -1;
  for (std::size_t away = 0; away <= radius; ++away) {
    const double sigmas = static_cast<double>(away) / sigma;
    weights[away] = static_cast<float>(std::exp(-0.5 * sigmas * sigmas));
    sum += 2 * weights[away];
  }
  for (float& weight : weights) weight = static_cast<float>(weight / sum);
  return {weights.data(), radius};
}

/// Which position stands at each of `length`, and at `margin` more on both sides.
std::span<const int> mirrored_positions(int length, std::size_t margin, Scratch& scratch) {
  const std::span<int> positions = scratch.allocate<int>(length + 2 * margin);
  int position = -static_cast<int>(margin);
  for (int& source : positions) source = source_of(position++, length, transforms::PaddingMode::kReflect);
  return positions;
}

}  // namespace

Planes sharpen(const Planes& planes, double factor, Scratch& scratch) {
  if (planes.width < 3 || planes.height < 3) return planes;
  const Planes out(planes.size(), planes, scratch);
  const std::size_t width = planes.stride;
  for (int c = 0; c < planes.channels; ++c) {
    // All inner rows are one run, which spoils the ends of each.
    chosen_kernels().pixels.sharpen(planes.plane(c, 1) + 1, width, planes.area() - 2 * width - 2,
                                    static_cast<float>(factor), out.plane(c, 1) + 1);
    for (int y = 1; y < planes.height - 1; ++y) {
      for (const std::size_t x : {std::size_t{0}, width - 1}) out.plane(c, y)[x] = planes.plane(c, y)[x];
    }
    for (const int y : {0, planes.height - 1}) std::memcpy(out.plane(c, y), planes.plane(c, y), width);
  }
  return out;
}

Planes blur(const Planes& planes, Size kernel, double sigma, Scratch& scratch) {
  const Bell down = bell_of(kernel.height, sigma, scratch);
  const Bell across = bell_of(kernel.width, sigma, scratch);
  if (down.radius == 0 && across.radius == 0) return planes;
  const PixelKernels& kernels = chosen_kernels().pixels;
  const Planes out(planes.size(), planes, scratch);
  const std::size_t width = planes.stride;
  const std::span<const int> ys = mirrored_positions(planes.height, down.radius, scratch);
  const std::span<const int> xs = mirrored_positions(planes.width, across.radius, scratch);
  const std::span<const std::uint8_t*> rows = scratch.allocate<const std::uint8_t*>(ys.size());

  // A load that spans two recent stores waits for both. So each row rests for a turn between its two passes.
  constexpr std::size_t kVector = Scratch::kAlignment / sizeof(float);
  const std::size_t margin = round_up(across.radius, kVector);
  const std::size_t line_length = round_up(width, kVector) + 2 * margin;
  const std::span<float> lines = scratch.allocate<float>(2 * line_length);
  std::ranges::fill(lines, 0.0F);
  const auto line_of = [&](int y) { return &lines[y % 2 * line_length + margin]; };
  for (int c = 0; c < planes.channels; ++c) {
    std::ranges::transform(ys, rows.begin(), [&](int y) { return planes.plane(c, y); });
    for (int y = 0; y <= planes.height; ++y) {
      if (y < planes.height) {
        float* const line = line_of(y);
        kernels.blur_down(&rows[y + down.radius], down, width, line);
        for (std::size_t i = 0; i < across.radius; ++i) {
          *(line - across.radius + i) = line[xs[i]];
          line[width + i] = line[xs[across.radius + width + i]];
        }
      }
      if (y > 0) kernels.blur_across(line_of(y - 1), across, width, out.plane(c, y - 1));
    }
  }
  return out;
}

}  // namespace dlfeed::image
