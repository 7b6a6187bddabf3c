#pragma once

#include "dlfeed/random.h"
#include "dlfeed/transforms/built_in.h"

/// The distributions that steps need beyond Rng's. Later releases must keep their draws.
namespace dlfeed::transforms {

/// How often torchvision draws a rectangle before it gives up on one that fits.
inline constexpr int kTriesForRectangle = 10;

inline double draw_within(const Range& range, Rng& rng) { return rng.uniform(range[0], range[1]); }

/// An aspect ratio whose logarithm is uniform over the range.
double draw_ratio(const Range& range, Rng& rng);

/// A uniform draw from 0 to `most`, both included.
inline int draw_up_to(int most, Rng& rng) { return static_cast<int>(rng.below(static_cast<std::uint64_t>(most) + 1)); }

double draw_normal(Rng& rng);

/// A draw from Beta(alpha, alpha).
double draw_beta(double alpha, Rng& rng);

}  // namespace dlfeed::transforms
