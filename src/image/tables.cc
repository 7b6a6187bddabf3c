#include "image/tables.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace dlfeed::image {
namespace {

/// `result_of` is called on the levels in order. What it gives is truncated, and held to the levels' range.
template <typename ResultOf>
Table table_of(ResultOf result_of) {
  Table table;
  for (int level = 0; level < 256; ++level) {
    table[level] = static_cast<std::uint8_t>(std::clamp<decltype(result_of(level))>(result_of(level), 0, 255));
  }
  return table;
}

struct Extremes {
  explicit Extremes(const Histogram& histogram) {
    while (darkest < 255 && histogram[darkest] == 0) ++darkest;
    while (brightest > 0 && histogram[brightest] == 0) --brightest;
  }

  int darkest = 0;
  int brightest = 255;
};

}  // namespace

Table identity_table() {
  return table_of([](int level) { return level; });
}

Table scaling_table(int level, double factor) {
  return table_of([&](int own) {
    return static_cast<float>(level) + static_cast<float>(factor) * static_cast<float>(own - level);
  });
}

Table solarizing_table(double threshold) {
  return table_of([&](int level) { return level < threshold ? level : 255 - level; });
}

Table posterizing_table(int bits) {
  return table_of([&](int level) { return level >> (8 - bits) << (8 - bits); });
}

Table stretching_table(const Histogram& histogram) {
  const Extremes levels(histogram);
  if (levels.brightest <= levels.darkest) return identity_table();
  const double gain = 255.0 / (levels.brightest - levels.darkest);
  return table_of([&](int level) { return level * gain - levels.darkest * gain; });
}

Table equalizing_table(const Histogram& histogram) {
  const std::uint64_t for_each_level =
      std::accumulate(histogram.begin(), histogram.begin() + Extremes(histogram).brightest, std::uint64_t{0}) / 255;
  if (for_each_level == 0) return identity_table();
  std::uint64_t darker = for_each_level / 2;
  return table_of([&](int level) { return std::exchange(darker, darker + histogram[level]) / for_each_level; });
}

}  // namespace dlfeed::image
