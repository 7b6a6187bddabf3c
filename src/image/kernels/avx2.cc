#include <immintrin.h>

#include "image/kernels/vectorised.h"

namespace dlfeed::image {
namespace {

struct Avx2 {
  using Ints = __m256i;  // 32 bits a lane.
  using Floats = __m256;
  static constexpr std::size_t kLanes = 8;
  static constexpr std::size_t kWindow = 16;  // AVX2 shuffles within each half.
  static constexpr bool kHasTwoWindows = true;

  static Ints splat(std::int32_t value) { return _mm256_set1_epi32(value); }
  static Ints load(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
  static void store(Ints values, void* to) { _mm256_storeu_si256(static_cast<__m256i*>(to), values); }
  static Ints add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
  static Ints multiply(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
  static Ints mask(Ints a, Ints b) { return _mm256_and_si256(a, b); }
  /// Keeps the sign.
  template <int kBits>
  static Ints shift_right(Ints values) {
    return _mm256_srai_epi32(values, kBits);
  }
  static Ints clamp_to_byte(Ints values) { return _mm256_min_epi32(_mm256_max_epi32(values, splat(0)), splat(255)); }

  /// Each lane gets the byte at its offset in the window.
  static Ints pick(const std::uint8_t* window, Ints offsets) {
    return _mm256_shuffle_epi8(load_twice(window), offsets);
  }
  static Ints pick(const std::uint8_t* low, const std::uint8_t* high, Ints offsets) {
    return _mm256_shuffle_epi8(load_halves(low, high), offsets);
  }
  /// Each lane gets the four bytes at its offset.
  static Ints gather(const std::uint8_t* row, Ints offsets) {
    return _mm256_i32gather_epi32(reinterpret_cast<const int*>(row), offsets, 1);
  }

  /// These three have one byte, or one 16-bit word, in memory for each lane. The values fit.
  static Ints load_bytes(const void* from) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(from)));
  }
  static void store_bytes(Ints values, void* to) {
    const __m128i words = to_words(values);
    _mm_storel_epi64(static_cast<__m128i*>(to), _mm_packus_epi16(words, words));
  }
  static void store_words(Ints values, void* to) { _mm_storeu_si128(static_cast<__m128i*>(to), to_words(values)); }

  static Floats splat_float(float value) { return _mm256_set1_ps(value); }
  static Floats load_floats(const float* from) { return _mm256_loadu_ps(from); }
  static Floats scale(Ints values, Floats subtract, Floats multiply) {
    return _mm256_mul_ps(_mm256_sub_ps(_mm256_cvtepi32_ps(values), subtract), multiply);
  }
  static Ints bits_of(Floats values) { return _mm256_castps_si256(values); }
  static void store_floats(Floats values, void* to) { _mm256_storeu_ps(static_cast<float*>(to), values); }
  static void stream_floats(Floats values, void* to) { _mm256_stream_ps(static_cast<float*>(to), values); }
  static void fence() { _mm_sfence(); }
  static void store_float16(Floats values, void* to) {
    _mm_storeu_si128(static_cast<__m128i*>(to), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }

  /// These two move as many pixels as a vector has bytes. Each half of the vectors handles 16 of them.
  static void split(const std::uint8_t* pixels, std::uint8_t* planes, std::size_t stride) {
    static constexpr RgbShuffles<16> kShuffles(true);
    const Ints a = load_halves(pixels, pixels + 48);
    const Ints b = load_halves(pixels + 16, pixels + 64);
    const Ints c = load_halves(pixels + 32, pixels + 80);
    for (std::size_t to = 0; to < 3; ++to) store(mix(a, b, c, kShuffles, to), planes + to * stride);
  }
  static void merge(const std::uint8_t* planes, std::size_t stride, std::uint8_t* pixels) {
    static constexpr RgbShuffles<16> kShuffles(false);
    const Ints red = load(planes);
    const Ints green = load(planes + stride);
    const Ints blue = load(planes + 2 * stride);
    for (std::size_t to = 0; to < 3; ++to) {
      auto* const low = reinterpret_cast<__m128i*>(pixels + 16 * to);
      _mm256_storeu2_m128i(low + 3, low, mix(red, green, blue, kShuffles, to));
    }
  }

 private:
  static Ints load_twice(const void* from) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(from)));
  }
  static Ints load_halves(const void* low, const void* high) {
    return _mm256_loadu2_m128i(static_cast<const __m128i*>(high), static_cast<const __m128i*>(low));
  }
  static __m128i to_words(Ints values) {
    return _mm_packs_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
  }
  static Ints mix(Ints a, Ints b, Ints c, const RgbShuffles<16>& shuffles, std::size_t to) {
    const auto part = [&](Ints bytes, std::size_t from) {
      return _mm256_shuffle_epi8(bytes, load_twice(shuffles.at[to][from]));
    };
    return _mm256_or_si256(_mm256_or_si256(part(a, 0), part(b, 1)), part(c, 2));
  }
};

}  // namespace

constinit const Kernels kAvx2Kernels = Vectorised<Avx2>::kernels("avx2");

}  // namespace dlfeed::image
