#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dlfeed/dtype.h"
#include "image/kernels/pixel_kernels.h"

/// The inner loops of resampling. `plain.cc` says what each computes, and every other version gives the same bytes.
namespace dlfeed::image {

/// Pillow's fixed point: what is left of 32 bits beside an 8-bit value, a sign, and the overshoot of a cubic.
inline constexpr int kWeightBits = 22;

/// A kernel may load this many bytes beyond the last that it needs of a plane.
inline constexpr std::size_t kReadSlack = 64;

/// How far apart the source bytes of one vector's outputs lie.
enum class Reach : std::uint8_t {
  kOneWindow,   ///< One load and one shuffle fetch them.
  kTwoWindows,  ///< Each half of the vector has a load of its own.
  kAnywhere,    ///< They are gathered.
};

/// In an offset within a window, these bits make a byte shuffle widen the byte to 32 bits.
inline constexpr std::int32_t kClearHighBytes = static_cast<std::int32_t>(0x80808000);

/// Horizontal taps, in groups of one output for each lane.
struct ColumnTaps {
  std::size_t groups;
  std::size_t taps;
  Reach reach;
  /// Where each group's window or two windows start.
  const std::int32_t* windows;
  /// [group][lane]: the first tap's place in its window; with kAnywhere, in the row.
  const std::int32_t* offsets;
  /// [group][tap][lane], unless `arrange` has changed that.
  const std::int32_t* weights;
};

/// A vertical pass over the source's own rows.
struct BlendJob {
  const std::uint8_t* first_row;
  std::size_t stride;
  const std::int32_t* weights;
  std::size_t taps;
  /// Otherwise no weight is negative, and sums need not be held to 0 to 255.
  bool may_overshoot;
  /// Exactly this many bytes of each row are read, and written.
  std::size_t count;
  std::uint8_t* out;
};

struct HorizontalJob {
  const ColumnTaps& columns;
  bool may_overshoot;
  const std::uint8_t* planes;
  std::size_t channels;
  std::size_t plane_stride;
  /// Gets whole groups of values from 0 to 255.
  std::int32_t* out;
  std::size_t out_stride;
};

struct VerticalJob {
  /// For each tap, a row from `horizontal` and its weight.
  const std::int32_t* const* rows = nullptr;
  const std::int32_t* weights = nullptr;
  std::size_t taps = 0;
  bool may_overshoot;
  std::size_t channels;
  std::size_t stride;
  /// Exactly this many elements are written for each channel, `out_stride` bytes apart.
  std::size_t width;
  std::byte* out = nullptr;
  std::size_t out_stride;
  /// uint8; or float32, float16 or bfloat16, with a number for each channel in the two lists.
  DType dtype;
  const float* subtract;
  const float* multiply;
};

struct ScaleJob {
  /// These three have `count` elements, and may be read a vector beyond.
  const std::uint8_t* in;
  std::size_t count;
  const float* subtract;
  const float* multiply;
  std::byte* out;
  DType dtype;
};

struct Kernels {
  const char* name;
  std::size_t lanes;
  /// The bytes that one shuffle chooses from.
  std::size_t window;
  bool has_two_windows;
  /// `horizontal` takes a multiple of this many taps. Where it is not 1, the weights first go through `arrange`.
  std::size_t taps_at_once;
  void (*arrange)(std::int32_t* weights, std::size_t count);

  /// From pixels to a plane for each channel, and back.
  void (*split)(const std::uint8_t* pixels, std::size_t width, std::size_t channels, std::uint8_t* planes,
                std::size_t stride);
  void (*merge)(const std::uint8_t* planes, std::size_t width, std::size_t channels, std::size_t stride,
                std::uint8_t* pixels);
  void (*blend)(const BlendJob& job);
  void (*horizontal)(const HorizontalJob& job);
  void (*vertical)(const VerticalJob& job);
  void (*scale)(const ScaleJob& job);
  /// Ends an image. Until then, another thread may not see what was stored past the cache.
  void (*finish)();

  PixelKernels pixels;
};

extern const Kernels kPlainKernels;
extern const Kernels kPortableKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

/// The versions that this CPU can run, fastest first.
std::vector<const Kernels*> usable_kernels();

/// The fastest, or the one that the environment variable DLFEED_SIMD names.
const Kernels& chosen_kernels();

}  // namespace dlfeed::image
