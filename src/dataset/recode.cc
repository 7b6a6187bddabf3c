#include "dataset/recode.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/repacked_images.h"
#include "core/roles.h"
#include "formats/metadata.h"
#include "image/color.h"
#include "image/decode.h"
#include "image/encode.h"
#include "image/jpeg/decoder.h"
#include "image/repack.h"
#include "transforms/annotations.h"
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

image::Size shrunken(image::Size size, int max_side) {
  const int longer = std::max(size.width, size.height);
  const auto scaled = [&](int side) {
    return std::max(static_cast<int>(std::lround(static_cast<double>(side) * max_side / longer)), 1);
  };
  return longer > max_side ? image::Size(scaled(size.height), scaled(size.width)) : size;
}

Pixels shrink(const Pixels& pixels, int max_side, image::Interpolation interpolation, Scratch& scratch) {
  detail::LazyImage image(pixels, scratch);
  image.resize(shrunken(pixels.size(), max_side), interpolation);
  return image.pixels();
}

Bytes recode(const Field& field, Bytes file, const image::Encoded& encoded, bool shrinks, const ConvertOptions& options,
             Scratch& scratch) {
  Pixels pixels = encoded.decode(image::DecodeMode::kUnchanged, scratch);
  const bool is_mask = field.annotation.role == Role::kMask || may_be_mask(encoded, pixels);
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

Value repacked(const Value& original, const image::jpeg::Survey& survey, const Limits& limits, Scratch& scratch) {
  const Bytes file = image::repack(image::Encoded(original.data(), limits), survey, limits, scratch);
  return file.empty() ? original : Value::image(with_original_checksum(file, formats::identity_of(original), scratch));
}

Value check_and_recode_image(const Field& field, Bytes file, const ConvertOptions& options, const Limits& limits,
                             Scratch& scratch) {
  const image::Encoded encoded(file, limits);
  const bool shrinks = options.max_side && std::max(encoded.size().width, encoded.size().height) > *options.max_side;
  const bool recodes = shrinks || options.raw || options.quality;
  const Value checked = Value::image(recodes ? recode(field, file, encoded, shrinks, options, scratch) : file);
  if (recodes && !options.seek_index && !options.repack) return checked;
  image::jpeg::Survey survey = image::jpeg::survey(checked.data(), scratch, limits);
  // A scan that accepts a JPEG is as good a check as decoding it.
  if (!recodes && !survey.is_accepted) encoded.decode(image::DecodeMode::kUnchanged, scratch);

  Value stored = options.repack ? repacked(checked, survey, limits, scratch) : checked;
  if (stored.data().data() != checked.data().data()) survey = image::jpeg::survey(stored.data(), scratch, limits);
  if (options.seek_index) detail::SeekAids{survey.seek_index}.attach_to(stored, scratch);
  return stored;
}

bool is_annotating_array(const Field& field) {
  return field.kind == Kind::kArray && field.annotation.role != Role::kPlain;
}

/// The size of a sample's images, as its annotations see them.
image::Size annotated_size(const Schema& schema, std::span<const Value> values, const Limits& limits) {
  std::optional<image::Size> common;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Field& field = schema.fields[i];
    if (field.kind != Kind::kImage || field.annotation.role == Role::kMask) continue;
    const image::Size size = image::Encoded(values[i].data(), limits).shown_size(field.follows_exif);
    if (common.value_or(size) != size)
      fail<SampleError>("Its images differ in size, so there is no telling with which its annotations should shrink.");
    common = size;
  }
  return common.value();
}

void shrink_annotations(const Schema& schema, std::span<Value> values, int max_side, const Limits& limits,
                        Scratch& scratch) {
  const image::Size from = annotated_size(schema, values, limits);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Field& field = schema.fields[i];
    if (!is_annotating_array(field)) continue;
    if (values[i].data().empty() && field.annotation.role != Role::kMask) {
      values[i] = Value::array(DType::kFloat32, values[i].shape(), {});
      continue;
    }
    // A mask of another size than its image's shrinks as its file would.
    const Shape& shape = values[i].shape();
    const bool is_whole_mask = !describes_objects(field.annotation) && shape.size() >= 2;
    const image::Size own = is_whole_mask ? image::Size(static_cast<int>(shape[0]), static_cast<int>(shape[1])) : from;
    values[i] = detail::resize_annotation(field, values[i], own, shrunken(own, max_side), limits, scratch);
  }
}

bool shrinks_annotations(const Schema& schema, const ConvertOptions& options) {
  return options.max_side && annotated_image(schema) && std::ranges::any_of(schema.fields, is_annotating_array);
}

}  // namespace

std::uint64_t check_and_recode(const Schema& schema, std::span<Value> values, const ConvertOptions& options,
                               const Limits& limits, Scratch& scratch) {
  if (shrinks_annotations(schema, options)) shrink_annotations(schema, values, *options.max_side, limits, scratch);
  std::uint64_t recoded = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].kind() != Kind::kImage) continue;
    const Bytes file = values[i].data();
    values[i] = check_and_recode_image(schema.fields[i], file, options, limits, scratch);
    recoded += values[i].data().data() != file.data() ? 1U : 0U;
  }
  return recoded;
}

Schema recoded_schema(Schema schema, const ConvertOptions& options) {
  if (!shrinks_annotations(schema, options)) return schema;
  for (Field& field : schema.fields) {
    if (!is_annotating_array(field)) continue;
    if (field.annotation.role != Role::kMask) {
      field.dtype = DType::kFloat32;
    } else if (field.shape.size() >= 2) {
      const std::size_t height = field.annotation.is_per_box ? 1 : 0;
      field.shape[height] = field.shape[height + 1] = kVaries;
    }
  }
  return schema;
}

}  // namespace dlfeed
