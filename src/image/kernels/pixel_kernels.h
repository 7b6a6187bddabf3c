#pragma once

#include <cstddef>
#include <cstdint>

#include "dlfeed/dtype.h"

/// The inner loops of augmentation. `lanewise.h` says what each computes. All but `mix`, `widen` and `split_words`
/// round their count up to whole vectors, so they may read and write up to 64 bytes, or 16 floats, more.
namespace dlfeed::image {

struct RgbJob {
  std::uint8_t* red;
  /// The distance from one plane to the next.
  std::size_t stride;
  std::size_t count;
};

/// One axis of a blur whose weights are the same on both sides.
struct Bell {
  /// From the middle outward: one more than the radius.
  const float* weights;
  std::size_t radius;
};

inline constexpr int kPlaceBits = 16;

/// Samples an image along a line, into planes.
struct WarpJob {
  /// From 1 to 4 channels, side by side. Three more bytes may be read.
  const std::uint8_t* pixels;
  std::int32_t stride;
  std::int32_t width;
  std::int32_t height;
  std::int32_t channels;
  /// The first place and the step to the next, with kPlaceBits of fraction.
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t step_x = 0;
  std::uint32_t step_y = 0;
  std::size_t count = 0;
  std::uint8_t* out = nullptr;
  std::size_t out_stride;
};

/// The places of one row of a warp on one axis, in Pillow's arithmetic: `per_column` × the centre of the column +
/// `of_row` + `offset`.
struct ExactPlaces {
  double per_column;
  double of_row;
  double offset;
  /// The pixels that are blended on this axis: 2 or 4, or 1 where all places are centres of pixels.
  int taps;
};

struct ExactWarpJob {
  /// The image and the output. Its own places are not used.
  WarpJob image;
  std::int32_t first_column;
  ExactPlaces x;
  ExactPlaces y;
};

/// Looks levels up in tables of 32-bit values.
struct WidenJob {
  const std::uint8_t* in;
  /// Exactly this many values are written.
  std::size_t count;
  /// 256 values for each of the channels, 1 or 3, that alternate in `in`.
  const std::uint32_t* tables;
  std::size_t channels;
  std::uint32_t* out;
  /// Whether to store past the cache, where `out` is aligned for that. `Kernels::finish` must follow.
  bool streams;
};

struct MixJob {
  /// uint8, float32, float16 or bfloat16.
  DType dtype;
  /// Each becomes `share` of itself and the rest of its `other`.
  std::byte* values;
  /// Has room for whole vectors. It is left with what `values` were.
  float* others;
  std::size_t count;
  float share;
};

struct PixelKernels {
  void (*look_up)(const std::uint8_t* in, std::size_t count, const std::uint8_t* table, std::uint8_t* out);
  void (*luma)(RgbJob job, std::uint8_t* out);
  void (*saturate)(RgbJob job, float factor);
  /// `shift` is 255 for the whole colour circle.
  void (*turn_hue)(RgbJob job, int shift);
  /// It reads the eight neighbours of each of `in`.
  void (*sharpen)(const std::uint8_t* in, std::size_t stride, std::size_t count, float factor, std::uint8_t* out);
  /// `rows` points at the middle one. `in` has the radius to spare on both sides.
  void (*blur_down)(const std::uint8_t* const* rows, Bell bell, std::size_t count, float* out);
  void (*blur_across)(const float* in, Bell bell, std::size_t count, std::uint8_t* out);
  void (*warp_nearest)(WarpJob job);
  void (*warp_bilinear)(WarpJob job);
  void (*warp_bicubic)(WarpJob job);
  void (*mix)(MixJob job);
  /// Gives Pillow's very levels, at a few times the cost of `warp_bilinear` and `warp_bicubic`.
  void (*warp_exactly)(ExactWarpJob job);
  /// `factor` of the way from `from` to `to`, or beyond.
  void (*interpolate)(const std::uint8_t* from, const std::uint8_t* to, std::size_t count, float factor,
                      std::uint8_t* out);
  void (*widen)(WidenJob job);
  /// From `count` pixels of three 32-bit values to three planes, past the cache. `Kernels::finish` must follow.
  void (*split_words)(const std::uint32_t* pixels, std::size_t count, std::uint32_t* planes);
};

}  // namespace dlfeed::image
