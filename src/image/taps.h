#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "image/geometry.h"

namespace dlfeed::image {

/// For each output position on one axis, the source positions that it is a weighted sum of. The weights are Pillow's.
struct Taps {
  /// The part of the source that any output reads, and so all that needs decoding.
  int start = 0;
  int length = 0;
  /// Each output has this many taps, on consecutive positions within that part. Those that it does not need weigh 0.
  std::size_t count = 0;
  /// Each output's first position, counted from `start`.
  std::span<int> first;
  std::span<double> weights;

  std::size_t outputs() const { return first.size(); }
  /// The weights of one tap, for each output.
  std::span<double> weights_at(std::size_t tap) const { return weights.subspan(tap * outputs(), outputs()); }

  /// Whether output i is just position i.
  bool is_identity() const;
};

/// The taps of both axes of a Geometry. It lives as long as the scratch memory.
struct Resampling {
  Resampling(const Geometry& geometry, Scratch& scratch);

  Size size() const { return {static_cast<int>(y.outputs()), static_cast<int>(x.outputs())}; }
  bool only_picks_rows() const { return !blends && x.is_identity(); }

  Taps x;
  Taps y;
  bool blends;
  /// Some weights are negative, so a sum may leave the range of its values.
  bool may_overshoot;
  bool height_first;
};

}  // namespace dlfeed::image
