#include "dataset/recode.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "image/color.h"
#include "image/decode.h"
#include "image/encode.h"
#include "image/jpeg/decoder.h"
#include "transforms/lazy_image.h"

namespace dlfeed {
namespace {

using image::Color;
using image::Pixels;

constexpr int kDefaultQuality = 90;
constexpr int kLongestJpegSide = 65500;

/// Its values may be class numbers, which a blend or a lossy codec would turn into other classes.
bool may_be_mask(const image::Encoded& encoded, const Pixels& pixels) {
  return &encoded.codec() != &image::kJpeg && (pixels.channels == 1 || pixels.color == Color::kGreyAlpha);
}

/// Whether JPEG and PNM can hold all its channels and bits.
bool is_plain(const Pixels& pixels) {
  return pixels.dtype == DType::kUInt8 && (pixels.color == Color::kGrey || pixels.color == Color::kRgb);
}

int longer_side(const Pixels& pixels) { return std::max(pixels.width, pixels.height); }

Pixels shrink(const Pixels& pixels, int max_side, image::Interpolation interpolation, Scratch& scratch) {
  const auto scaled = [&](int side) {
    return std::max(static_cast<int>(std::lround(static_cast<double>(side) * max_side / longer_side(pixels))), 1);
  };
  detail::LazyImage image(pixels, scratch);
  image.resize({scaled(pixels.height), scaled(pixels.width)}, interpolation);
  return image.pixels();
}

Bytes recode(Bytes file, const image::Encoded& encoded, bool shrinks, const ConvertOptions& options, Scratch& scratch) {
  Pixels pixels = encoded.decode(image::DecodeMode::kUnchanged, scratch);
  const bool is_mask = may_be_mask(encoded, pixels);
  if (pixels.color == Color::kCmyk || pixels.color == Color::kLab)
    pixels = image::convert(pixels, image::DecodeMode::kRgb, scratch);
  if (shrinks) {
    pixels = shrink(pixels, *options.max_side,
                    is_mask ? image::Interpolation::kNearest : image::Interpolation::kBicubic, scratch);
  }

  const int orientation = encoded.orientation();
  if (is_plain(pixels) && options.raw) return image::encode_pnm(pixels, orientation, scratch);
  if (is_plain(pixels) && !is_mask && longer_side(pixels) <= kLongestJpegSide) {
    return image::encode_jpeg(pixels, options.quality.value_or(kDefaultQuality), orientation, scratch);
  }
  if (!shrinks) return file;
  if (pixels.color == Color::kUnknown)
    fail<SampleError>("An image of {} bands cannot be stored at a smaller size. Convert without a longest side.",
                      pixels.channels);
  if (pixels.dtype != DType::kUInt8 && pixels.dtype != DType::kUInt16) {
    fail<SampleError>("An image of {} values cannot be stored at a smaller size. Convert without a longest side.",
                      name_of(pixels.dtype));
  }
  return image::encode_png(pixels, orientation, scratch);
}

}  // namespace

Value check_and_recode(Bytes file, const ConvertOptions& options, const Limits& limits, Scratch& scratch) {
  const image::Encoded encoded(file, limits);
  const bool shrinks = options.max_side && std::max(encoded.size().width, encoded.size().height) > *options.max_side;
  const bool recodes = shrinks || options.raw || options.quality;
  Value stored = Value::image(recodes ? recode(file, encoded, shrinks, options, scratch) : file);
  if (recodes && !options.seek_index) return stored;
  const image::jpeg::Survey survey = image::jpeg::survey(stored.data(), scratch);
  // A scan that accepts a JPEG is as good a check as decoding it.
  if (!recodes && !survey.is_accepted) encoded.decode(image::DecodeMode::kUnchanged, scratch);
  if (options.seek_index) detail::SeekAids{survey.seek_index}.attach_to(stored, scratch);
  return stored;
}

}  // namespace dlfeed
