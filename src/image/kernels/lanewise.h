#pragma once

#include <cstring>

#include "image/kernels/pixel_kernels.h"

// As in `vectorised.h`, nothing here may be an inline function of the standard library.
// NOLINTBEGIN(modernize-avoid-c-arrays)

namespace dlfeed::image {

template <typename T, std::size_t kLanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * kLanes)));  // NOLINT(modernize-use-using): GCC needs it so.
};

/// The pixel kernels. Every lane does the same plain arithmetic, so they are written once, in the compiler's vector
/// types, and the plain version is this with one lane. `Simd` moves bytes in and out.
template <typename Simd>
class Lanewise {
 public:
  static constexpr PixelKernels kernels() {
    return {look_up, luma,    saturate, turn_hue,     sharpen,     blur_down, blur_across, warp_nearest,
            warp<2>, warp<4>, mix,      warp_exactly, interpolate, widen,     split_words};
  }

 private:
  static constexpr std::size_t kLanes = Simd::kLanes;
  static constexpr std::uint32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  using Ints = typename VectorOf<std::int32_t, kLanes>::Type;
  using Bits = typename VectorOf<std::uint32_t, kLanes>::Type;
  using Words = typename VectorOf<std::uint16_t, kLanes>::Type;
  using Floats = typename VectorOf<float, kLanes>::Type;
  using Doubles = typename VectorOf<double, kLanes>::Type;

  template <typename To, typename From>
  static To as(From from) {
    return __builtin_bit_cast(To, from);
  }
  template <typename Vector>
  static Vector load(const void* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }
  static Ints load_bytes(const std::uint8_t* from) { return as<Ints>(Simd::load_bytes(from)); }
  static void store_bytes(Ints values, void* to) { Simd::store_bytes(as<typename Simd::Ints>(values), to); }
  static Floats floats(Ints values) { return __builtin_convertvector(values, Floats); }
  static Ints truncated(Floats values) { return __builtin_convertvector(values, Ints); }
  static Ints all(std::int32_t value) { return Ints{} + value; }
  static Ints min(Ints a, Ints b) { return a < b ? a : b; }
  static Ints max(Ints a, Ints b) { return a > b ? a : b; }
  static Ints clamp(Ints values, std::int32_t most) { return min(max(values, all(0)), all(most)); }

  static void look_up(const std::uint8_t* in, std::size_t count, const std::uint8_t* table, std::uint8_t* out) {
    if constexpr (requires { Simd::look_up(in, count, table, out); }) {
      Simd::look_up(in, count, table, out);
    } else {
      for (std::size_t i = 0; i < count; ++i) out[i] = table[in[i]];
    }
  }

  template <std::size_t kChannels>
  static void widen_with(const WidenJob job) {
    // From each channel on, where the table of each lane starts.
    std::int32_t starts[kLanes + kChannels];
    for (std::size_t i = 0; i < kLanes + kChannels; ++i) starts[i] = static_cast<std::int32_t>(i % kChannels * 256);
    const bool streams = job.streams && fills_cache_lines(job.out, job.count);
    std::size_t i = 0;
    for (; i + kLanes <= job.count; i += kLanes) {
      store_words(gather_words(job.tables, load_bytes(job.in + i) + load<Ints>(starts + i % kChannels)), job.out + i,
                  streams);
    }
    for (; i < job.count; ++i) job.out[i] = job.tables[i % kChannels * 256 + job.in[i]];
  }

  static void widen(WidenJob job) { job.channels == 1 ? widen_with<1>(job) : widen_with<3>(job); }

  static void split_words(const std::uint32_t* pixels, std::size_t count, std::uint32_t* planes) {
    const bool streams = fills_cache_lines(planes, count);
    // A plane gets whole cache lines at a time.
    constexpr std::size_t kRun = 256;
    for (std::size_t start = 0; start < count; start += kRun) {
      const std::size_t end = start + kRun < count ? start + kRun : count;
      for (std::size_t c = 0; c < 3; ++c) {
        std::size_t i = start;
        for (; i + kLanes <= end; i += kLanes)
          store_words(gather_words(pixels + 3 * i + c, load<Ints>(kNumbers) * 3), planes + c * count + i, streams);
        for (; i < end; ++i) planes[c * count + i] = pixels[3 * i + c];
      }
    }
  }

  static bool fills_cache_lines(const std::uint32_t* words, std::size_t count) {
    return (reinterpret_cast<std::uintptr_t>(words) | count * sizeof(*words)) % 64 == 0;
  }

  static Ints gather_words(const std::uint32_t* words, Ints positions) {
    return as<Ints>(Simd::gather(reinterpret_cast<const std::uint8_t*>(words), as<typename Simd::Ints>(positions * 4)));
  }

  static void store_words(Ints words, std::uint32_t* to, [[maybe_unused]] bool streams) {
    if constexpr (kLanes > 1) {
      if (streams) return Simd::stream_floats(as<typename Simd::Floats>(words), to);
    }
    std::memcpy(to, &words, sizeof(words));
  }

  struct Rgb {
    Rgb(const RgbJob& job, std::size_t i)
        : r(load_bytes(job.red + i)),
          g(load_bytes(job.red + job.stride + i)),
          b(load_bytes(job.red + 2 * job.stride + i)) {}

    Ints luma() const { return (r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16; }

    Ints r;
    Ints g;
    Ints b;
  };

  static void store_rgb(Ints red, Ints green, Ints blue, const RgbJob& job, std::size_t i) {
    store_bytes(red, job.red + i);
    store_bytes(green, job.red + job.stride + i);
    store_bytes(blue, job.red + 2 * job.stride + i);
  }

  /// Pillow's blend: `factor` of the way from `from` to `to`, or beyond.
  static Ints blend(Ints from, Ints to, float factor) {
    return clamp(truncated(floats(from) + factor * floats(to - from)), 255);
  }

  static void interpolate(const std::uint8_t* from, const std::uint8_t* to, std::size_t count, float factor,
                          std::uint8_t* out) {
    for (std::size_t i = 0; i < count; i += kLanes)
      store_bytes(blend(load_bytes(from + i), load_bytes(to + i), factor), out + i);
  }

  static void luma(RgbJob job, std::uint8_t* out) {
    for (std::size_t i = 0; i < job.count; i += kLanes) store_bytes(Rgb(job, i).luma(), out + i);
  }

  static void saturate(RgbJob job, float factor) {
    for (std::size_t i = 0; i < job.count; i += kLanes) {
      const Rgb in(job, i);
      const Ints grey = in.luma();
      store_rgb(blend(grey, in.r, factor), blend(grey, in.g, factor), blend(grey, in.b, factor), job, i);
    }
  }

  /// Pillow cuts the hue to 8 bits, where one step is up to six levels of a colour. So this rounds just where it does.
  static Ints hue_of(const Rgb& in, Ints high, Ints low) {
    const auto is_red = in.r == high;
    const auto is_green = in.g == high;
    const Ints next = is_red ? in.g : is_green ? in.b : in.r;
    const Ints last = is_red ? in.b : is_green ? in.r : in.g;
    const Floats primary = floats(is_red ? all(0) : is_green ? all(2) : all(4));
    const Floats lack = floats(high - max(next, last)) / floats(max(high - low, all(1)));
    const Floats sixths = high == low ? Floats{} : next >= last ? (primary + 1) - lack : (primary - 1) + lack;
    const Floats wrap = sixths < 0 ? Floats{} + 1 : Floats{};
    const Doubles turns = __builtin_convertvector(sixths, Doubles) * (1.0 / 6) + __builtin_convertvector(wrap, Doubles);
    return __builtin_convertvector(__builtin_convertvector(__builtin_convertvector(turns, Floats), Doubles) * 255.0,
                                   Ints);
  }

  static void turn_hue(RgbJob job, int shift) {
    for (std::size_t i = 0; i < job.count; i += kLanes) {
      const Rgb in(job, i);
      const Ints high = max(in.r, max(in.g, in.b));
      const Ints low = min(in.r, min(in.g, in.b));
      const Floats hue = floats((hue_of(in, high, low) + shift) & 255);
      const Floats saturation = floats(truncated(floats(high - low) * 255 / floats(max(high, all(1))))) / 255;

      const Ints sixth = truncated((hue + 0.01F) * (6.0F / 255));
      const Floats within = (hue * 6 - floats(sixth) * 255) / 255;
      // In odd sixths the middle colour falls, and in even ones it rises.
      const auto falls = (sixth & 1) != 0;
      const Doubles lack = __builtin_convertvector(falls ? saturation * within : saturation, Doubles) *
                           (1.0 - __builtin_convertvector(falls ? Floats{} : within, Doubles));
      const Ints middle = __builtin_convertvector(__builtin_convertvector(high, Doubles) * (1.0 - lack) + 0.5, Ints);
      const Ints least = truncated(floats(high) * (1 - saturation) + 0.5F);
      const auto color = [&](Ints phase) {
        const Ints own = phase >= 6 ? phase - 6 : phase;
        const Ints distance = min(own, 5 - own);
        return distance == 0 ? high : distance == 1 ? middle : least;
      };
      store_rgb(color(sixth), color(sixth + 4), color(sixth + 2), job, i);
    }
  }

  static void sharpen(const std::uint8_t* in, std::size_t stride, std::size_t count, float factor, std::uint8_t* out) {
    const auto three = [](const std::uint8_t* at) { return load_bytes(at - 1) + load_bytes(at) + load_bytes(at + 1); };
    for (std::size_t i = 0; i < count; i += kLanes) {
      const Ints own = load_bytes(in + i);
      const Ints sum = three(in + i - stride) + three(in + i) + three(in + i + stride) + 4 * own;
      store_bytes(blend(truncated(floats(sum) * (1.0F / 13) + 0.5F), own, factor), out + i);
    }
  }

  static void blur_down(const std::uint8_t* const* rows, Bell bell, std::size_t count, float* out) {
    for (std::size_t i = 0; i < count; i += kLanes) {
      Floats sum = floats(load_bytes(rows[0] + i)) * bell.weights[0];
      for (std::size_t away = 1; away <= bell.radius; ++away) {
        sum += floats(load_bytes(*(rows - away) + i) + load_bytes(rows[away] + i)) * bell.weights[away];
      }
      std::memcpy(out + i, &sum, sizeof(sum));
    }
  }

  static void blur_across(const float* in, Bell bell, std::size_t count, std::uint8_t* out) {
    for (std::size_t i = 0; i < count; i += kLanes) {
      Floats sum = load<Floats>(in + i) * bell.weights[0];
      for (std::size_t away = 1; away <= bell.radius; ++away) {
        sum += (load<Floats>(in + i - away) + load<Floats>(in + i + away)) * bell.weights[away];
      }
      store_bytes(truncated(sum + 0.5F), out + i);
    }
  }

  /// Calls `sample(x, y, out)` on each vector of places. Those beyond the count may lie anywhere.
  template <typename Sample>
  static void for_places(const WarpJob& job, Sample sample) {
    Bits x = job.x + load<Bits>(kNumbers) * job.step_x;
    Bits y = job.y + load<Bits>(kNumbers) * job.step_y;
    for (std::size_t i = 0; i < job.count; i += kLanes) {
      sample(as<Ints>(x), as<Ints>(y), job.out + i);
      x += static_cast<std::uint32_t>(kLanes) * job.step_x;
      y += static_cast<std::uint32_t>(kLanes) * job.step_y;
    }
  }
  static Ints column_at(const WarpJob& job, Ints x) { return clamp(x, job.width - 1) * job.channels; }
  static Ints row_at(const WarpJob& job, Ints y) { return clamp(y, job.height - 1) * job.stride; }
  static Ints gather(const WarpJob& job, Ints offsets) {
    return as<Ints>(Simd::gather(job.pixels, as<typename Simd::Ints>(offsets)));
  }
  static Ints channel_of(Ints pixels, int channel) { return (pixels >> (8 * channel)) & 255; }

  static void warp_nearest(WarpJob job) {
    for_places(job, [&](Ints x, Ints y, std::uint8_t* out) {
      const Ints pixels = gather(job, row_at(job, y >> kPlaceBits) + column_at(job, x >> kPlaceBits));
      for (int c = 0; c < job.channels; ++c) store_bytes(channel_of(pixels, c), out + c * job.out_stride);
    });
  }

  static Floats between(const Floats (&at)[2], Floats part) { return at[0] + (at[1] - at[0]) * part; }
  /// Keys' cubic with a = -1, which Pillow takes for warps.
  static Floats between(const Floats (&at)[4], Floats part) {
    const Floats cubed = (at[1] - at[0]) + (at[3] - at[2]);
    return at[1] + part * ((at[2] - at[0]) + part * ((at[0] - at[1] - cubed) + part * cubed));
  }

  template <int kTaps>
  static void warp(WarpJob job) {
    const auto part_of = [](Ints place) {
      return floats(place & ((1 << kPlaceBits) - 1)) * (1.0F / (1 << kPlaceBits));
    };
    for_places(job, [&](Ints x, Ints y, std::uint8_t* out) {
      Ints pixels[kTaps][kTaps];
      for (int row = 0; row < kTaps; ++row) {
        for (int column = 0; column < kTaps; ++column) {
          pixels[row][column] = gather(job, row_at(job, (y >> kPlaceBits) + (row + 1 - kTaps / 2)) +
                                                column_at(job, (x >> kPlaceBits) + (column + 1 - kTaps / 2)));
        }
      }
      for (int c = 0; c < job.channels; ++c) {
        Floats rows[kTaps];
        for (int row = 0; row < kTaps; ++row) {
          Floats columns[kTaps];
          for (int column = 0; column < kTaps; ++column) columns[column] = floats(channel_of(pixels[row][column], c));
          rows[row] = between(columns, part_of(x));
        }
        store_bytes(clamp(truncated(between(rows, part_of(y))), 255), out + c * job.out_stride);
      }
    });
  }

  /// On one axis, the pixel whose centre is at or before each place, and how far beyond that centre the place lies.
  struct Neighbours {
    Neighbours(const ExactPlaces& places, Ints columns) {
      const Doubles centres = __builtin_convertvector(columns, Doubles) + 0.5;
      const Doubles place = (places.per_column * centres + places.of_row + places.offset) - 0.5;
      // Truncating rounds up below 0. The sign bit of the remainder then corrects it.
      const Ints toward_zero = __builtin_convertvector(place, Ints);
      const Floats rest = __builtin_convertvector(place - __builtin_convertvector(toward_zero, Doubles), Floats);
      before = toward_zero + (as<Ints>(rest) >> 31);
      part = place - __builtin_convertvector(before, Doubles);
    }

    Ints before;
    Doubles part;
  };

  /// The order of the operations is Pillow's, because the result is truncated. `Vector` is `Ints` or `Doubles`.
  template <int kTaps, typename Vector>
  [[gnu::always_inline]] static void exactly_between(const Vector (&at)[kTaps], const Doubles& part, Doubles& result) {
    if constexpr (kTaps == 1) {
      result = __builtin_convertvector(at[0], Doubles);
    } else if constexpr (kTaps == 2) {
      result = __builtin_convertvector(at[0], Doubles) + __builtin_convertvector(at[1] - at[0], Doubles) * part;
    } else {
      const Doubles linear = __builtin_convertvector(at[2] - at[0], Doubles);
      const Doubles squared = __builtin_convertvector(2 * (at[0] - at[1]) + at[2] - at[3], Doubles);
      const Doubles cubed = __builtin_convertvector(at[1] - at[0] - at[2] + at[3], Doubles);
      result = __builtin_convertvector(at[1], Doubles) + part * (linear + part * (squared + part * cubed));
    }
  }

  template <int kColumns, int kRows>
  static void warp_exactly_with(const ExactWarpJob& exact) {
    const WarpJob& job = exact.image;
    const std::int32_t last_column = exact.first_column + static_cast<std::int32_t>(job.count) - 1;
    for (std::size_t i = 0; i < job.count; i += kLanes) {
      const Ints columns =
          min(load<Ints>(kNumbers) + (exact.first_column + static_cast<std::int32_t>(i)), all(last_column));
      const Neighbours x(exact.x, columns);
      const Neighbours y(exact.y, columns);
      Ints pixels[kRows][kColumns];
      for (int row = 0; row < kRows; ++row) {
        for (int column = 0; column < kColumns; ++column) {
          pixels[row][column] = gather(
              job, row_at(job, y.before + (row - kRows / 4)) + column_at(job, x.before + (column - kColumns / 4)));
        }
      }
      for (int c = 0; c < job.channels; ++c) {
        Doubles rows[kRows];
        for (int row = 0; row < kRows; ++row) {
          Ints levels[kColumns];
          for (int column = 0; column < kColumns; ++column) levels[column] = channel_of(pixels[row][column], c);
          exactly_between(levels, x.part, rows[row]);
        }
        Doubles level;
        exactly_between(rows, y.part, level);
        store_bytes(clamp(__builtin_convertvector(level, Ints), 255), job.out + i + c * job.out_stride);
      }
    }
  }

  static void warp_exactly(ExactWarpJob job) {
    if (job.x.taps < 4 && job.y.taps < 4) return warp_exactly_with<2, 2>(job);
    if (job.x.taps == 1) return warp_exactly_with<1, 4>(job);
    job.y.taps == 1 ? warp_exactly_with<4, 1>(job) : warp_exactly_with<4, 4>(job);
  }

  template <DType kDType>
  static Floats load_as_floats(const std::byte* from) {
    if constexpr (kDType == DType::kUInt8) return floats(load_bytes(reinterpret_cast<const std::uint8_t*>(from)));
    if constexpr (kDType == DType::kFloat32) return load<Floats>(from);
    const Bits bits = __builtin_convertvector(load<Words>(from), Bits);
    if constexpr (kDType == DType::kBFloat16) return as<Floats>(bits << 16);
    // The product moves the exponent to its new bias, and makes subnormal numbers normal.
    const Bits magnitude = (bits & 0x7FFF) << 13;
    const Bits wide = magnitude >= 0x0F800000 ? magnitude | 0x7F800000 : as<Bits>(as<Floats>(magnitude) * 0x1p112F);
    return as<Floats>(wide | (bits & 0x8000) << 16);
  }

  template <DType kDType>
  static void store_floats_as(Floats values, std::byte* to) {
    if constexpr (kDType == DType::kUInt8) {
      store_bytes(truncated(values + 0.5F), to);
    } else if constexpr (kDType == DType::kFloat32) {
      std::memcpy(to, &values, sizeof(values));
    } else if constexpr (kDType == DType::kFloat16) {
      Simd::store_float16(as<typename Simd::Floats>(values), to);
    } else {
      const Bits bits = as<Bits>(values);
      const Words rounded = __builtin_convertvector((bits + (bits >> 16 & 1) + 0x7FFF) >> 16, Words);
      std::memcpy(to, &rounded, sizeof(rounded));
    }
  }

  template <DType kDType, std::size_t kBytes>
  static void mix_as(const MixJob job) {
    const auto mix_vector = [&](std::byte* values, float* others) {
      const Floats own = load_as_floats<kDType>(values);
      store_floats_as<kDType>(load<Floats>(others) * (1 - job.share) + own * job.share, values);
      std::memcpy(others, &own, sizeof(own));
    };
    std::size_t i = 0;
    for (; i + kLanes <= job.count; i += kLanes) mix_vector(job.values + i * kBytes, job.others + i);
    if (i == job.count) return;
    std::byte last[kLanes * sizeof(float)] = {};
    std::memcpy(last, job.values + i * kBytes, (job.count - i) * kBytes);
    mix_vector(last, job.others + i);
    std::memcpy(job.values + i * kBytes, last, (job.count - i) * kBytes);
  }

  static void mix(MixJob job) {
    if (job.dtype == DType::kFloat32) return mix_as<DType::kFloat32, 4>(job);
    if (job.dtype == DType::kFloat16) return mix_as<DType::kFloat16, 2>(job);
    if (job.dtype == DType::kBFloat16) return mix_as<DType::kBFloat16, 2>(job);
    mix_as<DType::kUInt8, 1>(job);
  }
};

}  // namespace dlfeed::image

// NOLINTEND(modernize-avoid-c-arrays)
