#pragma once

#include "image/jpeg/color.h"

namespace dlfeed::image::jpeg {

/// `to_rgb`, written once for any vector width. `Simd` gives the operations; see `avx2.cc`. The even and the odd pixels
/// are two vectors of 16-bit numbers, because that is how upsampling makes them.
template <typename Simd>
class VectorisedColor {
 public:
  static void run(const ColorJob& job) {
    if (job.is_half_width) return job.is_half_height ? convert<true, true>(job) : convert<true, false>(job);
    job.is_half_height ? convert<false, true>(job) : convert<false, false>(job);
  }

 private:
  using Words = typename Simd::Words;

  struct Run {
    Words even;
    Words odd;
  };

  static Run load_run(const std::uint8_t* from) {
    const Words bytes = Simd::load(from);
    return {bytes & 0xFF, (bytes >> 8) & 0xFF};
  }

  /// Less 128, which is taken off with what is added for the rounding.
  template <bool kHalfWidth, bool kHalfHeight>
  static Run chroma_at(const ColorJob& job, std::size_t c, std::size_t x) {
    if constexpr (kHalfWidth) {
      const auto columns = [&](std::ptrdiff_t offset) {
        const Words near = Simd::load_widened(job.near[c] + x / 2 + offset);
        return kHalfHeight ? near * 3 + Simd::load_widened(job.far[c] + x / 2 + offset) : near;
      };
      const Words nearest = columns(0) * 3;
      if (kHalfHeight)
        return {(nearest + columns(-1) + (8 - 128 * 16)) >> 4, (nearest + columns(1) + (7 - 128 * 16)) >> 4};
      return {(nearest + columns(-1) + (1 - 128 * 4)) >> 2, (nearest + columns(1) + (2 - 128 * 4)) >> 2};
    }
    const Run near = load_run(job.near[c] + x);
    if (!kHalfHeight) return {near.even - 128, near.odd - 128};
    const Run far = load_run(job.far[c] + x);
    const auto addend = static_cast<std::int16_t>((job.is_odd_row ? 2 : 1) - 128 * 4);
    return {(near.even * 3 + far.even + addend) >> 2, (near.odd * 3 + far.odd + addend) >> 2};
  }

  // Each factor is a whole number and a fraction that fits in 16 bits. The results are exactly the plain loop's.
  static Words red(Words luma, Words cr) { return luma + cr + Simd::rounded_fraction(cr, 13173); }
  static Words green(Words luma, Words cb, Words cr) { return luma - cr + Simd::rounded_sum(cb, -22554, cr, 18734); }
  static Words blue(Words luma, Words cb) { return luma + cb + Simd::rounded_fraction(cb, 25297); }

  template <bool kHalfWidth, bool kHalfHeight>
  static void convert(const ColorJob job) {
    for (std::size_t x = 0; x < job.count; x += sizeof(Words)) {
      const Run luma = load_run(job.luma + x);
      const Run cb = chroma_at<kHalfWidth, kHalfHeight>(job, 0, x);
      const Run cr = chroma_at<kHalfWidth, kHalfHeight>(job, 1, x);
      std::uint8_t* const out = job.out + x;
      Simd::store_bytes(red(luma.even, cr.even), red(luma.odd, cr.odd), out);
      Simd::store_bytes(green(luma.even, cb.even, cr.even), green(luma.odd, cb.odd, cr.odd), out + job.plane_stride);
      Simd::store_bytes(blue(luma.even, cb.even), blue(luma.odd, cb.odd), out + 2 * job.plane_stride);
    }
  }
};

}  // namespace dlfeed::image::jpeg
