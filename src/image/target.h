#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dlfeed/dtype.h"

namespace dlfeed::image {

/// A look-up table: what each level becomes.
using Table = std::array<std::uint8_t, 256>;

/// Where, and in what form, rendered pixels go. Rows follow each other with no gap.
struct Target {
  std::byte* data = nullptr;
  /// The source's own dtype; or, with `subtract` and `multiply`, float32, float16 or bfloat16.
  DType dtype = DType::kUInt8;
  /// CHW and not HWC.
  bool planar = false;
  /// Each value becomes (value - subtract) × multiply, with the numbers of its channel.
  std::span<const float> subtract{};
  std::span<const float> multiply{};
  /// `tables` and `plane_stride` are only for a source of uint8. Levels go through their
  /// channel's table, if there are any, before they are scaled. Planes lie this many bytes apart, or with 0 follow each
  /// other.
  std::span<const Table> tables{};
  std::size_t plane_stride = 0;
  /// In place of `subtract` and `multiply` for a dtype of 32 bits: what each level becomes, with 256 values for each
  /// channel. With `streams` they are stored past the cache.
  std::span<const std::uint32_t> values{};
  bool streams = false;
  /// Writes BGR for RGB. Only for an HWC target with no tables, from planes of uint8 or a JPEG.
  bool reverses_channels = false;
};

}  // namespace dlfeed::image
