#pragma once

#include "image/kernels/vectorised.h"

// Whoever includes this declares the intrinsics first: the real ones, or in tests an emulation of them.

// NOLINTBEGIN(modernize-avoid-c-arrays)

namespace dlfeed::image {
namespace {  // NOLINT(google-build-namespaces): the real and the emulated version must stay two types.

/// VNNI multiplies four bytes by four signed bytes and adds them up, which is four taps at once. A weight is too wide
/// for that, so it is cut into three signed digits of base 256, and the sum is still exact.
class HorizontalByDigits {
 public:
  static constexpr std::size_t kTapsAtOnce = 4;

  /// Turns the vectors of each four taps into one vector for each digit, from the highest down.
  static void arrange(std::int32_t* weights, std::size_t count) {
    const __m512i halves = _mm512_set1_epi32(0x8080);
    for (std::int32_t* four = weights; four != weights + count; four += kTapsAtOnce * kLanes) {
      __m512i digits[kTapsAtOnce];
      for (std::size_t tap = 0; tap < kTapsAtOnce; ++tap) {
        digits[tap] = _mm512_xor_si512(_mm512_add_epi32(_mm512_loadu_si512(four + tap * kLanes), halves), halves);
      }
      for (std::size_t digit = 0; digit < 3; ++digit) {
        const __m512i places =
            _mm512_add_epi32(_mm512_broadcast_i32x4(_mm_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C)),
                             _mm512_set1_epi8(static_cast<char>(2 - digit)));
        __m512i all = digits[0];
        for (std::size_t tap = 0; tap < kTapsAtOnce; ++tap) {
          all = _mm512_mask_blend_epi8(0x1111111111111111U << tap, all, _mm512_shuffle_epi8(digits[tap], places));
        }
        _mm512_storeu_si512(four + digit * kLanes, all);
      }
    }
  }

  static void run(const HorizontalJob& job) {
    if (job.channels == 3) return run_on<3>(job, 0);
    for (std::size_t c = 0; c < job.channels; ++c) run_on<1>(job, c);
  }

 private:
  static constexpr std::size_t kLanes = 16;
  /// As in `vectorised.h`: the other counts are for sums that do not overshoot.
  static constexpr std::size_t kAnyCount = 0;

  template <std::size_t kPlanes>
  static void run_on(const HorizontalJob& job, std::size_t first) {
    if (job.columns.reach == Reach::kAnywhere) return resample<kPlanes, true, kAnyCount>(job, job.columns, first);
    const std::size_t taps = job.may_overshoot ? kAnyCount : job.columns.taps;
    if (taps == 4) return resample<kPlanes, false, 4>(job, job.columns, first);
    if (taps == 8) return resample<kPlanes, false, 8>(job, job.columns, first);
    resample<kPlanes, false, kAnyCount>(job, job.columns, first);
  }

  template <std::size_t kPlanes, bool kGathers, std::size_t kTaps>
  static void resample(const HorizontalJob job, const ColumnTaps columns, std::size_t first) {
    const __m512i low_bytes = _mm512_broadcast_i32x4(_mm_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C));
    const std::int32_t* weights = columns.weights;
    for (std::size_t group = 0; group < columns.groups; ++group) {
      const __m512i offsets = _mm512_loadu_si512(columns.offsets + group * kLanes);
      const __m512i four_on = _mm512_add_epi32(_mm512_shuffle_epi8(offsets, low_bytes), _mm512_set1_epi32(0x03020100));
      __m512i sums[kPlanes];
      for (std::size_t tap = 0; tap < (kTaps != kAnyCount ? kTaps : columns.taps);
           tap += kTapsAtOnce, weights += kTapsAtOnce * kLanes) {
        for (std::size_t p = 0; p < kPlanes; ++p) {
          const std::uint8_t* const row = job.planes + (first + p) * job.plane_stride + tap;
          const __m512i bytes =
              kGathers ? _mm512_i32gather_epi32(offsets, row, 1)
                       : _mm512_permutexvar_epi8(four_on, _mm512_loadu_si512(row + columns.windows[group]));
          // The half that rounds starts in the highest digit.
          __m512i sum = _mm512_set1_epi32(tap == 0 ? 1 << (kWeightBits - 17) : 0);
          for (std::size_t digit = 0; digit < 3; ++digit) {
            sum = _mm512_dpbusd_epi32(digit == 0 ? sum : _mm512_slli_epi32(sum, 8), bytes,
                                      _mm512_loadu_si512(weights + digit * kLanes));
          }
          sums[p] = tap == 0 ? sum : _mm512_add_epi32(sums[p], sum);
        }
      }
      for (std::size_t p = 0; p < kPlanes; ++p) {
        __m512i values = _mm512_srai_epi32(sums[p], kWeightBits);
        if (kTaps == kAnyCount)
          values = _mm512_min_epi32(_mm512_max_epi32(values, _mm512_setzero_si512()), _mm512_set1_epi32(255));
        _mm512_storeu_si512(job.out + (first + p) * job.out_stride + group * kLanes, values);
      }
    }
  }
};

/// AVX-512 with VBMI, whose byte shuffle spans the whole vector, and VNNI. `avx2.cc` describes the operations.
struct Avx512 {
  using Horizontal = HorizontalByDigits;
  using Ints = __m512i;
  using Floats = __m512;
  static constexpr std::size_t kLanes = 16;
  static constexpr std::size_t kWindow = 64 - (Horizontal::kTapsAtOnce - 1);
  static constexpr bool kHasTwoWindows = false;

  static Ints splat(std::int32_t value) { return _mm512_set1_epi32(value); }
  static Ints load(const void* from) { return _mm512_loadu_si512(from); }
  static void store(Ints values, void* to) { _mm512_storeu_si512(to, values); }
  static Ints add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
  static Ints multiply(Ints a, Ints b) { return _mm512_mullo_epi32(a, b); }
  static Ints mask(Ints a, Ints b) { return _mm512_and_si512(a, b); }
  template <int kBits>
  static Ints shift_right(Ints values) {
    return _mm512_srai_epi32(values, kBits);
  }
  static Ints clamp_to_byte(Ints values) { return _mm512_min_epi32(_mm512_max_epi32(values, splat(0)), splat(255)); }

  static Ints load_bytes(const void* from) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from)));
  }
  static void store_bytes(Ints values, void* to) {
    _mm_storeu_si128(static_cast<__m128i*>(to), _mm512_cvtepi32_epi8(values));
  }
  static void store_words(Ints values, void* to) {
    _mm256_storeu_si256(static_cast<__m256i*>(to), _mm512_cvtepi32_epi16(values));
  }

  static Ints gather(const std::uint8_t* row, Ints offsets) { return _mm512_i32gather_epi32(offsets, row, 1); }

  /// Each shuffle chooses from half of the table.
  static void look_up(const std::uint8_t* in, std::size_t count, const std::uint8_t* table, std::uint8_t* out) {
    const Ints quarters[4] = {load(table), load(table + 64), load(table + 128), load(table + 192)};
    for (std::size_t i = 0; i < count; i += 64) {
      const Ints bytes = load(in + i);
      store(
          _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), _mm512_permutex2var_epi8(quarters[0], bytes, quarters[1]),
                                 _mm512_permutex2var_epi8(quarters[2], bytes, quarters[3])),
          out + i);
    }
  }

  static Floats splat_float(float value) { return _mm512_set1_ps(value); }
  static Floats load_floats(const float* from) { return _mm512_loadu_ps(from); }
  static Floats scale(Ints values, Floats subtract, Floats multiply) {
    return _mm512_mul_ps(_mm512_sub_ps(_mm512_cvtepi32_ps(values), subtract), multiply);
  }
  static Ints bits_of(Floats values) { return _mm512_castps_si512(values); }
  static void store_floats(Floats values, void* to) { _mm512_storeu_ps(to, values); }
  static void stream_floats(Floats values, void* to) { _mm512_stream_ps(static_cast<float*>(to), values); }
  static void fence() { _mm_sfence(); }
  static void store_float16(Floats values, void* to) {
    _mm256_storeu_si256(static_cast<__m256i*>(to), _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }

  static void split(const std::uint8_t* pixels, std::uint8_t* planes, std::size_t stride) {
    static constexpr RgbShuffles<64> kShuffles(true);
    mix(pixels, 64, kShuffles, planes, stride);
  }
  static void merge(const std::uint8_t* planes, std::size_t stride, std::uint8_t* pixels) {
    static constexpr RgbShuffles<64> kShuffles(false);
    mix(planes, stride, kShuffles, pixels, 64);
  }

 private:
  static void mix(const std::uint8_t* in, std::size_t in_stride, const RgbShuffles<64>& shuffles, std::uint8_t* out,
                  std::size_t out_stride) {
    const Ints a = load(in);
    const Ints b = load(in + in_stride);
    const Ints c = load(in + 2 * in_stride);
    for (std::size_t to = 0; to < 3; ++to) {
      const auto over = [&](Ints so_far, Ints bytes, std::size_t from) {
        const Ints pattern = load(shuffles.at[to][from]);
        return _mm512_mask_permutexvar_epi8(so_far, ~_mm512_movepi8_mask(pattern), pattern, bytes);
      };
      store(over(over(_mm512_permutexvar_epi8(load(shuffles.at[to][0]), a), b, 1), c, 2), out + to * out_stride);
    }
  }
};

}  // namespace
}  // namespace dlfeed::image

// NOLINTEND(modernize-avoid-c-arrays)
