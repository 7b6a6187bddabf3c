#include "image/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dlfeed::image {
namespace {

/// Without a comparison, which GCC would not vectorise.
double triangle(double x) {
  const double height = 1.0 - std::fabs(x);
  return (height + std::fabs(height)) * 0.5;
}

/// Keys' cubic, with a = -0.5.
double cubic(double x) {
  x = std::fabs(x);
  if (x < 1.0) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2.0 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0.0;
}

double sinc(double x) { return x == 0.0 ? 1.0 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double lanczos(double x) { return x >= -3.0 && x < 3.0 ? sinc(x) * sinc(x / 3) : 0.0; }

double rectangle(double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }

/// The window's two constants have single precision, as in Pillow.
double hamming(double x) {
  x = std::fabs(x);
  if (x == 0.0) return 1.0;
  return x < 1.0 ? sinc(x) * (double{0.54F} + double{0.46F} * std::cos(x * std::numbers::pi)) : 0.0;
}

/// For each output, the positions within the axis's source span that it needs, before that is mirrored.
struct Footprints {
  Footprints(const Axis& axis, Scratch& scratch)
      : first(scratch.allocate<int>(static_cast<std::size_t>(axis.length()))),
        end(scratch.allocate<int>(first.size())) {}

  std::span<int> first;
  std::span<int> end;
};

/// With `first` counted from the start of the source span, and the weights still to be set.
Taps taps_covering(const Footprints& needed, Scratch& scratch) {
  const std::size_t outputs = needed.first.size();
  const int start = std::ranges::min(needed.first);
  const int end = std::ranges::max(needed.end);
  int count = 0;
  for (std::size_t i = 0; i < outputs; ++i) count = std::max(count, needed.end[i] - needed.first[i]);

  const Taps taps = {.start = start,
                     .length = end - start,
                     .count = static_cast<std::size_t>(count),
                     .first = scratch.allocate<int>(outputs),
                     .weights = scratch.allocate<double>(outputs * static_cast<std::size_t>(count))};
  // Near the end, the unneeded taps go in front, so that none lies outside.
  std::ranges::transform(needed.first, taps.first.begin(), [&](int first) { return std::min(first, end - count); });
  return taps;
}

Taps nearest_taps(const Axis& axis, Scratch& scratch) {
  const Footprints needed(axis, scratch);
  // Pillow adds the step again and again, and the rounding of that sum decides the ties.
  const double step = static_cast<double>(axis.source().length) / axis.resized_length();
  double position = step * 0.5;
  for (int i = 0; i < axis.window().start; ++i) position += step;
  for (std::size_t i = 0; i < needed.first.size(); ++i, position += step) {
    needed.first[i] = std::min(static_cast<int>(position), axis.source().length - 1);
    needed.end[i] = needed.first[i] + 1;
  }
  const Taps taps = taps_covering(needed, scratch);
  std::ranges::fill(taps.weights, 1.0);
  return taps;
}

/// The filter is stretched by the reduction, which is what antialiases.
template <double (*Weight)(double)>
Taps filtered_taps(const Axis& axis, double radius, Scratch& scratch) {
  const int length = axis.source().length;
  const std::optional<Interval>& part = axis.part();
  const double origin = part ? part->begin : 0.0;
  const double step = (part ? double{part->end - part->begin} : length) / axis.resized_length();
  const double stretch = std::max(step, 1.0);
  const double support = radius * stretch;
  const double shrink = 1.0 / stretch;
  const Footprints needed(axis, scratch);
  const std::span<double> centres = scratch.allocate<double>(needed.first.size());
  const auto weight_at = [&](std::size_t i, int position) { return Weight((position - centres[i] + 0.5) * shrink); };
  // All loops run along the outputs, so that the compiler can vectorise them.
  for (int i = 0, start = axis.window().start, outputs = axis.length(); i < outputs; ++i) {
    centres[i] = origin + (start + i + 0.5) * step;
    // NOLINTBEGIN(bugprone-incorrect-roundings): halves round up, as in Pillow.
    needed.first[i] = std::max(static_cast<int>(centres[i] - support + 0.5), 0);
    needed.end[i] = std::min(static_cast<int>(centres[i] + support + 0.5), length);
    // NOLINTEND(bugprone-incorrect-roundings)
  }
  // A tap of weight 0 at either end would only cost time.
  for (std::size_t i = 0; i < centres.size(); ++i) {
    while (needed.end[i] - needed.first[i] > 1 && weight_at(i, needed.first[i]) == 0.0) ++needed.first[i];
    while (needed.end[i] - needed.first[i] > 1 && weight_at(i, needed.end[i] - 1) == 0.0) --needed.end[i];
  }

  const Taps taps = taps_covering(needed, scratch);
  const std::span<double> sums = scratch.allocate<double>(centres.size());
  std::ranges::fill(sums, 0.0);
  for (std::size_t tap = 0; tap < taps.count; ++tap) {
    const std::span<double> weights = taps.weights_at(tap);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const int position = taps.first[i] + static_cast<int>(tap);
      const int is_needed = static_cast<int>(position >= needed.first[i]) & static_cast<int>(position < needed.end[i]);
      sums[i] += weights[i] = weight_at(i, position) * is_needed;
    }
  }
  // Rounding can leave the box filter with no weight at all. Pillow then gives black.
  std::ranges::replace(sums, 0.0, 1.0);
  for (std::size_t tap = 0; tap < taps.count; ++tap) {
    const std::span<double> weights = taps.weights_at(tap);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] /= sums[i];
  }
  return taps;
}

Taps unmirrored_taps(const Axis& axis, Filter filter, Scratch& scratch) {
  switch (axis.is_resized() ? filter : Filter::kNearest) {
    case Filter::kBilinear:
      return filtered_taps<triangle>(axis, 1.0, scratch);
    case Filter::kBicubic:
      return filtered_taps<cubic>(axis, 2.0, scratch);
    case Filter::kLanczos:
      return filtered_taps<lanczos>(axis, 3.0, scratch);
    case Filter::kBox:
      return filtered_taps<rectangle>(axis, 0.5, scratch);
    case Filter::kHamming:
      return filtered_taps<hamming>(axis, 1.0, scratch);
    default:
      return nearest_taps(axis, scratch);
  }
}

Taps make_taps(const Axis& axis, Filter filter, Scratch& scratch) {
  Taps taps = unmirrored_taps(axis, filter, scratch);
  for (int& first : taps.first) first -= taps.start;
  if (axis.source().mirrored) {
    taps.start = axis.source().length - taps.start - taps.length;
    for (int& first : taps.first) first = taps.length - first - static_cast<int>(taps.count);
    for (std::size_t tap = 0; tap < taps.count / 2; ++tap) {
      std::ranges::swap_ranges(taps.weights_at(tap), taps.weights_at(taps.count - 1 - tap));
    }
  }
  if (axis.window().mirrored) {
    std::ranges::reverse(taps.first);
    for (std::size_t tap = 0; tap < taps.count; ++tap) std::ranges::reverse(taps.weights_at(tap));
  }
  taps.start += axis.source().start;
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
    : x(make_taps(geometry.x, geometry.filter, scratch)),
      y(make_taps(geometry.y, geometry.filter, scratch)),
      blends(geometry.is_resized() && geometry.filter != Filter::kNearest),
      may_overshoot(blends && (geometry.filter == Filter::kBicubic || geometry.filter == Filter::kLanczos)),
      height_first(y.count > 1 && geometry.resizes_height_first()) {}

}  // namespace dlfeed::image
