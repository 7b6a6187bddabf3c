#include "image/codecs/png_filters.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace dlfeed::image {
namespace {

/// A pixel waits for the one to its left, so a vector holds just one: each of its bytes in a lane of 16 bits. These
/// vectors are those that every x86 and Arm CPU has.
using Pixel [[gnu::vector_size(16)]] = std::int16_t;
using PixelBytes [[gnu::vector_size(16)]] = std::uint8_t;

std::uint64_t eight_bytes_at(const std::uint8_t* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

Pixel load_pixel(const std::uint8_t* bytes) {
  using Halves [[gnu::vector_size(16)]] = std::uint64_t;
  const auto low = PixelBytes(Halves{eight_bytes_at(bytes), 0});
  return Pixel(__builtin_shufflevector(low, PixelBytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

void store_pixel(Pixel pixel, std::uint8_t* bytes) {
  const auto all = PixelBytes(pixel);
  const PixelBytes low = __builtin_shufflevector(all, all, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  std::memcpy(bytes, &low, sizeof(std::uint64_t));
}

/// Whichever of the three is nearest to left + above - corner, in a form with fewer steps that wait for `left`.
Pixel paeth(Pixel left, Pixel above, Pixel corner) {
  const Pixel threshold = (3 * corner - above) - left;
  const Pixel low = left < above ? left : above;
  const Pixel high = left > above ? left : above;
  return threshold > low ? (high > threshold ? corner : low) : high;
}

template <PngFilter kFilter>
void unfilter_pixels(const FilteredRow row) {
  Pixel left{};
  Pixel corner{};
  for (std::size_t at = 0; at < row.count; at += row.pixel_bytes) {
    const Pixel above = load_pixel(row.above + at);
    const Pixel predicted = kFilter == PngFilter::kSub       ? left
                            : kFilter == PngFilter::kAverage ? (left + above) >> 1
                                                             : paeth(left, above, corner);
    // Added as bytes, the sums wrap around by themselves.
    left = Pixel(PixelBytes(predicted) + PixelBytes(load_pixel(row.differences + at)));
    corner = above;
    store_pixel(left, row.out + at);
  }
}

/// For pixels of one byte, as masks have. Where there are no differences, eight pixels are done at once.
template <PngFilter kFilter>
void unfilter_bytes(const FilteredRow row) {
  constexpr std::size_t kRun = sizeof(std::uint64_t);
  int left = 0;
  int corner = 0;
  for (std::size_t start = 0; start < row.count; start += kRun) {
    if (eight_bytes_at(row.differences + start) == 0 && (kFilter == PngFilter::kSub || left == corner)) {
      // Where the left pixel equals the corner, Paeth predicts the one above.
      kFilter == PngFilter::kSub ? std::memset(row.out + start, left, kRun)
                                 : std::memcpy(row.out + start, row.above + start, kRun);
      left = corner = row.out[start + kRun - 1];
      continue;
    }
    for (std::size_t at = start; at < start + kRun; ++at) {
      const int above = row.above[at];
      const int threshold = 3 * corner - above - left;
      const int low = std::min(left, above);
      const int high = std::max(left, above);
      const int below_high = high > threshold ? corner : low;
      const int predicted = kFilter == PngFilter::kSub ? left : threshold > low ? below_high : high;
      left = row.out[at] = static_cast<std::uint8_t>(predicted + row.differences[at]);
      corner = above;
    }
  }
}

}  // namespace

void unfilter(PngFilter filter, const FilteredRow& row) {
  const bool has_one_byte = row.pixel_bytes == 1;
  switch (filter) {
    case PngFilter::kNone:
      std::copy_n(row.differences, row.count, row.out);
      return;
    case PngFilter::kUp:
      std::transform(row.differences, row.differences + row.count, row.above, row.out, std::plus<std::uint8_t>());
      return;
    case PngFilter::kAverage:
      return unfilter_pixels<PngFilter::kAverage>(row);
    case PngFilter::kSub:
      return has_one_byte ? unfilter_bytes<PngFilter::kSub>(row) : unfilter_pixels<PngFilter::kSub>(row);
    case PngFilter::kPaeth:
      return has_one_byte ? unfilter_bytes<PngFilter::kPaeth>(row) : unfilter_pixels<PngFilter::kPaeth>(row);
  }
}

}  // namespace dlfeed::image
