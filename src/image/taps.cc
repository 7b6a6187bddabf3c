#include "image/taps.h"

#include <algorithm>
#include <cmath>

namespace dlfeed::image {
namespace {

double triangle(double x) { return std::max(1.0 - std::fabs(x), 0.0); }

/// Keys' cubic, with a = -0.5.
double cubic(double x) {
  x = std::fabs(x);
  if (x < 1.0) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2.0 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0.0;
}

/// Taps that each have their own count, within the axis's source span and before any mirroring.
struct Ragged {
  Ragged(std::size_t outputs, std::size_t most_taps, Scratch& scratch)
      : room(most_taps),
        first(scratch.allocate<int>(outputs)),
        counts(scratch.allocate<int>(outputs)),
        sums(scratch.allocate<double>(outputs)),
        weights(scratch.allocate<double>(outputs * most_taps)) {}

  std::span<double> weights_of(std::size_t output) const {
    return weights.subspan(output * room, static_cast<std::size_t>(counts[output]));
  }

  std::size_t room;
  std::span<int> first;
  std::span<int> counts;
  /// What each output's weights are still to be divided by.
  std::span<double> sums;
  std::span<double> weights;
};

Ragged nearest_taps(const Axis& axis, Scratch& scratch) {
  const Ragged taps(static_cast<std::size_t>(axis.length()), 1, scratch);
  std::ranges::fill(taps.counts, 1);
  std::ranges::fill(taps.sums, 1.0);
  std::ranges::fill(taps.weights, 1.0);
  // Pillow adds the step again and again, and the rounding of that sum decides the ties.
  const double step = static_cast<double>(axis.source().length) / axis.resized_length();
  double position = step * 0.5;
  for (int i = 0; i < axis.window().start; ++i) position += step;
  for (int& first : taps.first) {
    first = std::min(static_cast<int>(position), axis.source().length - 1);
    position += step;
  }
  return taps;
}

/// The filter is stretched by the reduction, which is what antialiases.
template <double (*Filter)(double)>
Ragged filtered_taps(const Axis& axis, double radius, Scratch& scratch) {
  const int length = axis.source().length;
  const double step = static_cast<double>(length) / axis.resized_length();
  const double stretch = std::max(step, 1.0);
  const double support = radius * stretch;
  const double shrink = 1.0 / stretch;
  const Ragged taps(static_cast<std::size_t>(axis.length()), 2 * static_cast<std::size_t>(std::ceil(support)) + 1,
                    scratch);
  for (std::size_t output = 0; output < taps.first.size(); ++output) {
    const double centre = (axis.window().start + static_cast<double>(output) + 0.5) * step;
    const auto weight_at = [&](int position) { return Filter((position - centre + 0.5) * shrink); };
    // Halves round up, as in Pillow. A tap of weight 0 at either end would only cost time.
    int first = std::max(static_cast<int>(centre - support + 0.5), 0);     // NOLINT(bugprone-incorrect-roundings)
    int end = std::min(static_cast<int>(centre + support + 0.5), length);  // NOLINT(bugprone-incorrect-roundings)
    while (weight_at(first) == 0.0) ++first;
    while (weight_at(end - 1) == 0.0) --end;
    taps.first[output] = first;
    taps.counts[output] = end - first;

    double sum = 0.0;
    for (double& weight : taps.weights_of(output)) sum += weight = weight_at(first++);
    taps.sums[output] = sum;
  }
  return taps;
}

Ragged ragged_taps(const Axis& axis, Interpolation interpolation, Scratch& scratch) {
  if (!axis.is_resized() || interpolation == Interpolation::kNearest) return nearest_taps(axis, scratch);
  if (interpolation == Interpolation::kBilinear) return filtered_taps<triangle>(axis, 1.0, scratch);
  return filtered_taps<cubic>(axis, 2.0, scratch);
}

Taps make_taps(const Axis& axis, Interpolation interpolation, Scratch& scratch) {
  const Ragged ragged = ragged_taps(axis, interpolation, scratch);
  const std::size_t outputs = ragged.first.size();
  int start = axis.source().length;
  int end = 0;
  for (std::size_t i = 0; i < outputs; ++i) {
    if (axis.source().mirrored) {
      ragged.first[i] = axis.source().length - ragged.first[i] - ragged.counts[i];
      std::ranges::reverse(ragged.weights_of(i));
    }
    start = std::min(start, ragged.first[i]);
    end = std::max(end, ragged.first[i] + ragged.counts[i]);
  }

  const int count = *std::ranges::max_element(ragged.counts);
  const Taps taps = {.start = axis.source().start + start,
                     .length = end - start,
                     .count = static_cast<std::size_t>(count),
                     .first = scratch.allocate<int>(outputs),
                     .weights = scratch.allocate<double>(outputs * static_cast<std::size_t>(count))};
  std::ranges::fill(taps.weights, 0.0);
  for (std::size_t output = 0; output < outputs; ++output) {
    const std::size_t i = axis.window().mirrored ? outputs - 1 - output : output;
    // Near the end, the unneeded taps go in front, so that none lies outside.
    const int first = std::min(ragged.first[i], end - count);
    taps.first[output] = first - start;
    double* to = &taps.weights[output * taps.count] + (ragged.first[i] - first);
    for (const double weight : ragged.weights_of(i)) *to++ = weight / ragged.sums[i];
  }
  return taps;
}

}  // namespace

bool Taps::is_identity() const {
  if (count != 1) return false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i] != static_cast<int>(i)) return false;
  }
  return true;
}

Resampling::Resampling(const Geometry& geometry, Scratch& scratch)
    : x(make_taps(geometry.x, geometry.interpolation, scratch)),
      y(make_taps(geometry.y, geometry.interpolation, scratch)),
      blends(geometry.is_resized() && geometry.interpolation != Interpolation::kNearest),
      may_overshoot(blends && geometry.interpolation == Interpolation::kBicubic),
      height_first(y.count > 1 && geometry.resizes_height_first()) {}

}  // namespace dlfeed::image
