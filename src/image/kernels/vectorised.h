#pragma once

#include <cstring>

#include "image/kernels/kernels.h"
#include "image/kernels/lanewise.h"

// The files that include this are compiled for instructions that the CPU may lack. An inline function of the standard
// library, compiled there, could be the copy that the linker keeps for everyone. So this code uses none, and has C's
// arrays.
// NOLINTBEGIN(modernize-avoid-c-arrays)

namespace dlfeed::image {

/// The kernels, written once for any vector width. `Simd` gives the few operations that differ; see `avx2.cc`.
template <typename Simd>
class Vectorised {
 public:
  static constexpr Kernels kernels(const char* name) {
    Kernels kernels = {
        name,     kLanes, Simd::kWindow, Simd::kHasTwoWindows,     1, nullptr, split, merge, blend, nullptr,
        vertical, scale,  Simd::fence,   Lanewise<Simd>::kernels()};
    if constexpr (requires { typename Simd::Horizontal; }) {
      kernels.taps_at_once = Simd::Horizontal::kTapsAtOnce;
      kernels.arrange = Simd::Horizontal::arrange;
      kernels.horizontal = Simd::Horizontal::run;
    } else {
      kernels.horizontal = horizontal;
    }
    return kernels;
  }

 private:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;
  static constexpr std::size_t kLanes = Simd::kLanes;
  static constexpr std::size_t kBytes = 4 * kLanes;

  /// As a tap count: known only at run time. The other counts are for the usual case, in which no sum overshoots.
  static constexpr std::size_t kAnyCount = 0;

  /// Calls `block` on runs of kBytes positions. The last one overlaps the one before it, and so needs no other code.
  template <typename Block>
  static void for_blocks(std::size_t width, Block block) {
    for (std::size_t x = 0; x + kBytes < width; x += kBytes) block(x);
    block(width - kBytes);
  }

  /// For rows that are shorter than a vector, as those of CIFAR's crops are.
  static const Kernels& narrower() { return kBytes > 16 ? kPortableKernels : kPlainKernels; }

  static void split(const std::uint8_t* pixels, std::size_t width, std::size_t channels, std::uint8_t* planes,
                    std::size_t stride) {
    if (channels == 1) {
      std::memcpy(planes, pixels, width);
    } else if (channels == 3 && width >= kBytes) {
      for_blocks(width, [=](std::size_t x) { Simd::split(pixels + 3 * x, planes + x, stride); });
    } else {
      narrower().split(pixels, width, channels, planes, stride);
    }
  }

  static void merge(const std::uint8_t* planes, std::size_t width, std::size_t channels, std::size_t stride,
                    std::uint8_t* pixels) {
    if (channels == 3 && width >= kBytes) {
      for_blocks(width, [=](std::size_t x) { Simd::merge(planes + x, stride, pixels + 3 * x); });
    } else {
      narrower().merge(planes, width, channels, stride, pixels);
    }
  }

  static Ints half() { return Simd::splat(1 << (kWeightBits - 1)); }
  template <std::size_t kTaps>
  static Ints to_bytes(Ints sums) {
    const Ints values = Simd::template shift_right<kWeightBits>(sums);
    return kTaps == kAnyCount ? Simd::clamp_to_byte(values) : values;
  }

  template <std::size_t kTaps>
  static void blend_with(const BlendJob job) {
    for_blocks(job.count, [&](std::size_t start) {
      Ints sums[4] = {half(), half(), half(), half()};
      for (std::size_t tap = 0; tap < (kTaps != kAnyCount ? kTaps : job.taps); ++tap) {
        const Ints weight = Simd::splat(job.weights[tap]);
        const std::uint8_t* const row = job.first_row + tap * job.stride + start;
        for (std::size_t i = 0; i < 4; ++i) {
          sums[i] = Simd::add(sums[i], Simd::multiply(Simd::load_bytes(row + i * kLanes), weight));
        }
      }
      for (std::size_t i = 0; i < 4; ++i) Simd::store_bytes(to_bytes<kTaps>(sums[i]), job.out + start + i * kLanes);
    });
  }

  static void blend(const BlendJob& job) {
    if (job.count < kBytes) return kPlainKernels.blend(job);
    if (job.may_overshoot) return blend_with<kAnyCount>(job);
    if (job.taps == 3) return blend_with<3>(job);
    if (job.taps == 4) return blend_with<4>(job);
    if (job.taps == 5) return blend_with<5>(job);
    blend_with<kAnyCount>(job);
  }

  /// All outputs of a group move on by one byte from tap to tap, so one shuffle pattern serves every tap, and one load
  /// of the weights every plane.
  template <Reach kReach, std::size_t kPlanes, std::size_t kTaps>
  static void horizontal_planes(const ColumnTaps columns, const std::uint8_t* planes, std::size_t plane_stride,
                                std::int32_t* out, std::size_t out_stride) {
    const std::size_t taps = kTaps != kAnyCount ? kTaps : columns.taps;
    const std::int32_t* weights = columns.weights;
    for (std::size_t group = 0; group < columns.groups; ++group) {
      const Ints offsets = Simd::load(columns.offsets + group * kLanes);
      Ints sums[kPlanes];
      Ints gathered[kPlanes];
      for (std::size_t p = 0; p < kPlanes; ++p) sums[p] = gathered[p] = half();
      for (std::size_t tap = 0; tap < taps; ++tap, weights += kLanes) {
        const Ints weight = Simd::load(weights);
        for (std::size_t p = 0; p < kPlanes; ++p) {
          const std::uint8_t* const row = planes + p * plane_stride + tap;
          Ints values;
          if constexpr (kReach == Reach::kOneWindow) {
            values = Simd::pick(row + columns.windows[group], offsets);
          } else if constexpr (kReach == Reach::kTwoWindows) {
            values = Simd::pick(row + columns.windows[2 * group], row + columns.windows[2 * group + 1], offsets);
          } else {  // A gather brings four taps at once.
            gathered[p] = tap % 4 == 0 ? Simd::gather(row, offsets) : Simd::template shift_right<8>(gathered[p]);
            values = Simd::mask(gathered[p], Simd::splat(0xFF));
          }
          sums[p] = Simd::add(sums[p], Simd::multiply(values, weight));
        }
      }
      for (std::size_t p = 0; p < kPlanes; ++p) {
        Simd::store(to_bytes<kTaps>(sums[p]), out + p * out_stride + group * kLanes);
      }
    }
  }

  template <Reach kReach, std::size_t kTaps>
  static void horizontal_with(const HorizontalJob& job) {
    if (job.channels == 3) {
      return horizontal_planes<kReach, 3, kTaps>(job.columns, job.planes, job.plane_stride, job.out, job.out_stride);
    }
    for (std::size_t c = 0; c < job.channels; ++c) {
      horizontal_planes<kReach, 1, kTaps>(job.columns, job.planes + c * job.plane_stride, 0,
                                          job.out + c * job.out_stride, 0);
    }
  }

  /// Has code of its own for four tap counts, from `kFewest` on.
  template <Reach kReach, std::size_t kFewest>
  static void horizontal_within(const HorizontalJob& job) {
    const std::size_t taps = job.may_overshoot ? kAnyCount : job.columns.taps;
    if (taps == kFewest) return horizontal_with<kReach, kFewest>(job);
    if (taps == kFewest + 1) return horizontal_with<kReach, kFewest + 1>(job);
    if (taps == kFewest + 2) return horizontal_with<kReach, kFewest + 2>(job);
    if (taps == kFewest + 3) return horizontal_with<kReach, kFewest + 3>(job);
    horizontal_with<kReach, kAnyCount>(job);
  }

  static void horizontal(const HorizontalJob& job) {
    if (job.columns.reach == Reach::kAnywhere) return horizontal_with<Reach::kAnywhere, kAnyCount>(job);
    if constexpr (Simd::kHasTwoWindows) {
      if (job.columns.reach == Reach::kTwoWindows) return horizontal_within<Reach::kTwoWindows, 5>(job);
    }
    horizontal_within<Reach::kOneWindow, 2>(job);
  }

  template <DType kDType>
  static void store_scaled(Ints bytes, Floats subtract, Floats multiply, std::byte* out, bool past_cache) {
    const Floats floats = Simd::scale(bytes, subtract, multiply);
    if constexpr (kDType == DType::kUInt8) {
      Simd::store_bytes(bytes, out);
    } else if constexpr (kDType == DType::kFloat32) {
      past_cache ? Simd::stream_floats(floats, out) : Simd::store_floats(floats, out);
    } else if constexpr (kDType == DType::kFloat16) {
      Simd::store_float16(floats, out);
    } else {  // bfloat16 is the high half, rounded to nearest and ties to even.
      const Ints bits = Simd::bits_of(floats);
      const Ints odd = Simd::mask(Simd::template shift_right<16>(bits), Simd::splat(1));
      Simd::store_words(Simd::template shift_right<16>(Simd::add(Simd::add(bits, odd), Simd::splat(0x7FFF))), out);
    }
  }

  /// Calls `write(i, to, past_cache)` for each vector of `count` elements. A last, partial one goes through a buffer.
  template <DType kDType, typename Write>
  static void for_vectors(std::size_t count, std::byte* out, Write write) {
    constexpr std::size_t kElementBytes = kDType == DType::kUInt8 ? 1 : kDType == DType::kFloat32 ? 4 : 2;
    constexpr std::size_t kCacheLine = 64;
    std::size_t i = 0;
    // A batch is too large for the cache. Streaming stores save reading it first, but only if they fill whole lines.
    if (kDType == DType::kFloat32 &&
        (reinterpret_cast<std::uintptr_t>(out) | count * kElementBytes) % kCacheLine == 0) {
      for (; i < count; i += kLanes) write(i, out + i * kElementBytes, true);
      return;
    }
    for (; i + kLanes <= count; i += kLanes) write(i, out + i * kElementBytes, false);
    if (i < count) {
      std::byte last[kBytes];
      write(i, last, false);
      std::memcpy(out + i * kElementBytes, last, (count - i) * kElementBytes);
    }
  }

  template <DType kDType, std::size_t kTaps>
  static void vertical_with(const VerticalJob job) {
    // Local copies stay in registers, where the stores to `out` cannot be feared to change them.
    const std::int32_t* rows[kTaps + 1];
    Ints weights[kTaps + 1];
    for (std::size_t tap = 0; tap != kTaps; ++tap) {
      rows[tap] = job.rows[tap];
      weights[tap] = Simd::splat(job.weights[tap]);
    }
    for (std::size_t c = 0; c < job.channels; ++c) {
      const Floats subtract = Simd::splat_float(kDType == DType::kUInt8 ? 0 : job.subtract[c]);
      const Floats multiply = Simd::splat_float(kDType == DType::kUInt8 ? 1 : job.multiply[c]);
      for_vectors<kDType>(job.width, job.out + c * job.out_stride, [&](std::size_t x, std::byte* to, bool past_cache) {
        // A lone tap weighs 1.
        if (kTaps == 1) {
          return store_scaled<kDType>(Simd::load(rows[0] + c * job.stride + x), subtract, multiply, to, past_cache);
        }
        Ints sum = half();
        for (std::size_t tap = 0; tap < (kTaps != kAnyCount ? kTaps : job.taps); ++tap) {
          const Ints values = Simd::load((kTaps != kAnyCount ? rows[tap] : job.rows[tap]) + c * job.stride + x);
          sum =
              Simd::add(sum, Simd::multiply(values, kTaps != kAnyCount ? weights[tap] : Simd::splat(job.weights[tap])));
        }
        store_scaled<kDType>(to_bytes<kTaps>(sum), subtract, multiply, to, past_cache);
      });
    }
  }

  template <DType kDType>
  static void vertical_to(const VerticalJob& job) {
    if (job.taps == 1) return vertical_with<kDType, 1>(job);
    if (job.may_overshoot) return vertical_with<kDType, kAnyCount>(job);
    if (job.taps == 2) return vertical_with<kDType, 2>(job);
    if (job.taps == 3) return vertical_with<kDType, 3>(job);
    if (job.taps == 4) return vertical_with<kDType, 4>(job);
    vertical_with<kDType, kAnyCount>(job);
  }

  static void vertical(const VerticalJob& job) {
    if (job.dtype == DType::kFloat32) return vertical_to<DType::kFloat32>(job);
    if (job.dtype == DType::kFloat16) return vertical_to<DType::kFloat16>(job);
    if (job.dtype == DType::kBFloat16) return vertical_to<DType::kBFloat16>(job);
    vertical_to<DType::kUInt8>(job);
  }

  template <DType kDType>
  static void scale_to(const ScaleJob job) {
    for_vectors<kDType>(job.count, job.out, [&](std::size_t i, std::byte* to, bool past_cache) {
      store_scaled<kDType>(Simd::load_bytes(job.in + i), Simd::load_floats(job.subtract + i),
                           Simd::load_floats(job.multiply + i), to, past_cache);
    });
  }

  static void scale(const ScaleJob& job) {
    if (job.dtype == DType::kFloat32) return scale_to<DType::kFloat32>(job);
    if (job.dtype == DType::kFloat16) return scale_to<DType::kFloat16>(job);
    scale_to<DType::kBFloat16>(job);
  }
};

/// Byte shuffles between three vectors of RGB pixels and three planes, each of `kSize` bytes. `at[to][from][i]` is the
/// byte of vector `from` that byte i of vector `to` takes, or has its high bit set if it takes from another.
template <std::size_t kSize>
struct RgbShuffles {
  constexpr explicit RgbShuffles(bool to_planes) {
    for (std::size_t to = 0; to < 3; ++to) {
      for (std::size_t i = 0; i < kSize; ++i) {
        const std::size_t merged = to_planes ? 3 * i + to : to * kSize + i;
        const std::size_t from = to_planes ? merged / kSize : merged % 3;
        for (auto& pattern : at[to]) pattern[i] = 0x80;
        at[to][from][i] = static_cast<std::uint8_t>(to_planes ? merged % kSize : merged / 3);
      }
    }
  }

  std::uint8_t at[3][3][kSize]{};
};

}  // namespace dlfeed::image

// NOLINTEND(modernize-avoid-c-arrays)
