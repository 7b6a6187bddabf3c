#pragma once

// Whoever includes this declares the intrinsics first: the real ones, or in tests an emulation of them.

#include <cstring>

#include "image/jpeg/color_vectorised.h"
#include "image/jpeg/idct_neon.h"
#include "image/jpeg/kernels.h"

namespace dlfeed::image::jpeg {
namespace {  // NOLINT(google-build-namespaces): the tests have an emulated copy of this beside the real one.

/// `avx2.cc` describes the operations.
struct Neon {
  using Words [[gnu::vector_size(16)]] = std::int16_t;

  static Words load(const std::uint8_t* from) { return std::bit_cast<Words>(vld1q_u8(from)); }
  static Words load_widened(const std::uint8_t* from) { return std::bit_cast<Words>(vmovl_u8(vld1_u8(from))); }
  static void store_bytes(Words even, Words odd, std::uint8_t* to) {
    vst2_u8(to,
            (uint8x8x2_t{{vqmovun_s16(std::bit_cast<int16x8_t>(even)), vqmovun_s16(std::bit_cast<int16x8_t>(odd))}}));
  }
  static Words rounded_fraction(Words a, std::int16_t factor) {
    return std::bit_cast<Words>(vqrdmulhq_s16(std::bit_cast<int16x8_t>(a), vdupq_n_s16(factor)));
  }
  static Words rounded_sum(Words a, std::int16_t a_factor, Words b, std::int16_t b_factor) {
    const WideSums sums =
        WideSums::of(std::bit_cast<int16x8_t>(a), a_factor).plus(std::bit_cast<int16x8_t>(b), b_factor);
    return std::bit_cast<Words>(sums.narrowed<16>());
  }
};

/// Copies the runs between one 0xFF and the next, which the C library finds with vectors.
inline Unstuffed unstuff_neon(const std::uint8_t* in, std::size_t count, std::uint8_t* out) {
  std::size_t read = 0;
  std::size_t written = 0;
  while (read < count) {
    const auto* const found = static_cast<const std::uint8_t*>(std::memchr(in + read, 0xFF, count - read));
    const std::size_t end = found != nullptr ? static_cast<std::size_t>(found - in) : count;
    const bool is_stuffed = end + 1 < count && in[end + 1] == 0;
    const std::size_t kept = end - read + (is_stuffed ? 1 : 0);
    std::memcpy(out + written, in + read, kept);
    written += kept;
    if (!is_stuffed) return {end, written};
    read = end + 2;
  }
  return {read, written};
}

inline std::size_t count_stuffing_neon(const std::uint8_t* in, std::size_t count) {
  std::size_t found = 0;
  std::size_t at = 0;
  for (; at + 16 <= count; at += 16) found += vaddvq_u8(vshrq_n_u8(vceqq_u8(vld1q_u8(in + at), vdupq_n_u8(0xFF)), 7));
  return found + count_stuffing(in + at, count - at);
}

constexpr Kernels neon_kernels(const char* name) {
  return {name, false, unstuff_neon, count_stuffing_neon, IdctNeon::run, VectorisedColor<Neon>::run};
}

}  // namespace
}  // namespace dlfeed::image::jpeg
