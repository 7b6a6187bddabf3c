#pragma once

#include "image/kernels/vectorised.h"

// Whoever includes this declares the intrinsics first: the real ones, or in tests an emulation of them.

namespace dlfeed::image {
namespace {  // NOLINT(google-build-namespaces): the real and the emulated version must stay two types.

/// AVX-512 with VBMI, whose byte shuffle spans the whole vector. `avx2.cc` describes the operations.
struct Avx512 {
  using Ints = __m512i;
  using Floats = __m512;
  static constexpr std::size_t kLanes = 16;
  static constexpr std::size_t kWindow = 64;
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

  static Ints pick(const std::uint8_t* window, Ints offsets) {
    constexpr std::uint64_t kLowBytes = 0x1111111111111111;
    return _mm512_maskz_permutexvar_epi8(kLowBytes, offsets, load(window));
  }
  static Ints gather(const std::uint8_t* row, Ints offsets) { return _mm512_i32gather_epi32(offsets, row, 1); }

  static Ints load_bytes(const void* from) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from)));
  }
  static void store_bytes(Ints values, void* to) {
    _mm_storeu_si128(static_cast<__m128i*>(to), _mm512_cvtepi32_epi8(values));
  }
  static void store_words(Ints values, void* to) {
    _mm256_storeu_si256(static_cast<__m256i*>(to), _mm512_cvtepi32_epi16(values));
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
