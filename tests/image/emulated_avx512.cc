// The AVX-512 kernels on SIMDe's emulation of the instructions, so that they are tested on any CPU.

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/half.h"

namespace {

/// Applies `operation` to each lane of a vector of any width.
template <typename Result, typename Lane, typename Vector, typename Operation>
Result each_lane(const Vector& vector, Operation operation) {
  std::array<Lane, sizeof(Vector) / sizeof(Lane)> in{};
  std::array<decltype(operation(in[0])), sizeof(Vector) / sizeof(Lane)> out{};
  static_assert(sizeof(out) == sizeof(Result));
  std::memcpy(in.data(), &vector, sizeof(in));
  for (std::size_t i = 0; i < in.size(); ++i) out[i] = operation(in[i]);
  Result result;
  std::memcpy(&result, out.data(), sizeof(out));
  return result;
}

template <typename To, typename Result, typename From, typename Vector>
Result cast_lanes(const Vector& vector) {
  return each_lane<Result, From>(vector, [](From lane) { return static_cast<To>(lane); });
}

__m512i shift_lanes(__m512i vector, int bits) {
  return each_lane<__m512i, std::int32_t>(vector, [bits](std::int32_t lane) { return lane >> bits; });
}

__m512i gather_lanes(__m512i offsets, const void* base, int scale) {
  return each_lane<__m512i, std::int32_t>(offsets, [=](std::int32_t offset) {
    std::int32_t value = 0;
    std::memcpy(&value, static_cast<const char*>(base) + std::ptrdiff_t{offset} * scale, sizeof(value));
    return value;
  });
}

void stream_lanes(float* to, __m512 vector) {
  if (reinterpret_cast<std::uintptr_t>(to) % 64 != 0) std::abort();  // As the instruction would fault.
  std::memcpy(to, &vector, sizeof(vector));
}

__m512i compress_bytes(__m512i rest, std::uint64_t kept, __m512i bytes) {
  auto* to = reinterpret_cast<char*>(&rest);
  for (std::size_t i = 0; i < 64; ++i) {
    if ((kept >> i & 1) != 0) *to++ = reinterpret_cast<const char*>(&bytes)[i];
  }
  return rest;
}

__m512i shuffle_quarters(__m512i vector, int order) {
  using Quarter = std::array<std::int32_t, 4>;
  return each_lane<__m512i, Quarter>(vector, [order](const Quarter& in) {
    return Quarter{in[order & 3], in[order >> 2 & 3], in[order >> 4 & 3], in[order >> 6]};
  });
}

}  // namespace

// Older versions of SIMDe lack these, or have them wrong.
#undef _mm512_madd_epi16
#undef _mm512_mask_compress_epi8
#undef _mm512_shuffle_epi32
#undef _mm512_cvtepu8_epi16
#undef _MM_PERM_DBCA
#undef _mm512_srai_epi32
#undef _mm512_i32gather_epi32
#undef _mm512_stream_ps
#undef _mm512_cvtepu8_epi32
#undef _mm512_cvtepi32_epi8
#undef _mm512_cvtepi32_epi16
#undef _mm512_cvtepi32_ps
#undef _mm512_cvtps_ph
#define _mm512_madd_epi16(a, b) _mm512_dpwssd_epi32(_mm512_setzero_si512(), a, b)
#define _mm512_mask_compress_epi8 compress_bytes
#define _mm512_shuffle_epi32 shuffle_quarters
#define _mm512_cvtepu8_epi16 cast_lanes<std::int16_t, __m512i, std::uint8_t>
#define _MM_PERM_DBCA 0xD8
#define _mm512_srai_epi32 shift_lanes
#define _mm512_i32gather_epi32 gather_lanes
#define _mm512_stream_ps stream_lanes
#define _mm512_cvtepu8_epi32 cast_lanes<std::int32_t, __m512i, std::uint8_t>
#define _mm512_cvtepi32_epi8 cast_lanes<std::uint8_t, __m128i, std::int32_t>
#define _mm512_cvtepi32_epi16 cast_lanes<std::uint16_t, __m256i, std::int32_t>
#define _mm512_cvtepi32_ps cast_lanes<float, __m512, std::int32_t>
#define _mm512_cvtps_ph(vector, rounding) each_lane<__m256i, float>(vector, dlfeed::to_float16)

#include "image/jpeg/avx512.h"
#include "image/kernels/avx512.h"

namespace dlfeed::image {

extern const Kernels kEmulatedAvx512Kernels = Vectorised<Avx512>::kernels("emulated avx512");

namespace jpeg {
extern const Kernels kEmulatedAvx512Kernels = avx512_kernels("emulated avx512", false);
}

}  // namespace dlfeed::image
