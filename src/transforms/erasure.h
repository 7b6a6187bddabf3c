#pragma once

#include <cstdint>
#include <span>

#include "image/pixels.h"
#include "image/target.h"

namespace dlfeed::detail {

/// A rectangle to paint over an image. Each value becomes its channel's `base`, plus a normal draw times its `noise`.
struct Erasure {
  /// With no `values`, it is standard noise.
  Erasure(const image::Rect& where, std::span<const double> values, int channels, std::uint64_t noise_seed,
          Scratch& scratch);

  /// Of `target`, only the data, dtype and layout count.
  void paint(const image::Target& target, image::Size size, Scratch& scratch) const;

  image::Rect rect;
  std::span<double> base;
  /// Each channel's amount of noise, or empty if there is none.
  std::span<double> noise;
  std::uint64_t seed;
};

}  // namespace dlfeed::detail
