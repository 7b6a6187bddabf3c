#pragma once

#include <array>
#include <cstdint>

#include "image/target.h"

/// Look-up tables for changes of tone, as Pillow makes them.
namespace dlfeed::image {

/// How many pixels have each level.
using Histogram = std::array<std::uint64_t, 256>;

Table identity_table();

/// Moves each level away from `level`, to `factor` times its distance.
Table scaling_table(int level, double factor);

/// Inverts the levels from `threshold` up.
Table solarizing_table(double threshold);

Table posterizing_table(int bits);

/// Stretches the levels that occur from 0 to 255.
Table stretching_table(const Histogram& histogram);

Table equalizing_table(const Histogram& histogram);

}  // namespace dlfeed::image
