#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "image/codec.h"
#include "image/codecs/signatures.h"
#include "image/codecs/tiff_file.h"
#include "image/color.h"
#include "image/orientation.h"

namespace dlfeed::image {
namespace {

using Meaning = TiffTags::Meaning;

Color color_of(const TiffTags& tags) {
  if (tags.meaning == Meaning::kRgb) return tags.has_alpha ? Color::kRgba : Color::kRgb;
  if (tags.meaning == Meaning::kPalette) return Color::kPalette;
  if (tags.meaning == Meaning::kCmyk) return Color::kCmyk;
  if (tags.meaning == Meaning::kLab) return Color::kLab;
  return tags.has_alpha ? Color::kGreyAlpha : Color::kGrey;
}

DType dtype_of(const TiffTags& tags) {
  const bool may_be_wide = tags.meaning != Meaning::kPalette;
  if (tags.is_float && tags.bits == 32 && may_be_wide) return DType::kFloat32;
  if (tags.is_signed && tags.bits == 32 && may_be_wide) return DType::kInt32;
  if (!tags.is_float && tags.bits == 16 && may_be_wide) return tags.is_signed ? DType::kInt16 : DType::kUInt16;
  if (!tags.is_float && tags.bits <= 8 && std::has_single_bit(tags.bits)) return DType::kUInt8;
  fail<SampleError>("A TIFF with {}-bit samples of this kind is not supported.", tags.bits);
}

/// The channels, dtype and colour to decode to. Bands beyond the colours, as satellites and microscopes give, are kept
/// only where the image stays unchanged.
Pixels type_for(const TiffTags& tags, DecodeMode mode) {
  const Color color = color_of(tags);
  const auto bands = static_cast<int>(tags.samples);
  if (bands < channels_of(color))
    fail<SampleError>("The TIFF has {} samples a pixel, which is too few for its colours.", bands);
  if (bands > channels_of(color) && mode == DecodeMode::kUnchanged && color != Color::kPalette)
    return {.channels = bands, .dtype = dtype_of(tags)};
  if (bands > 2 && (color == Color::kGrey || color == Color::kGreyAlpha)) {
    fail<SampleError>(
        R"(The TIFF has {} bands, and does not say that any are red, green and blue. Decode("unchanged") gives them all.)",
        bands);
  }
  return {.channels = channels_of(color), .dtype = dtype_of(tags), .color = color};
}

/// Copies one row of a block to `out`, at the first of its pixels and channels. Samples beyond the canvas's channels
/// are dropped.
void copy_row(const std::uint8_t* in, const TiffTags& tags, const Canvas& canvas, std::size_t pixels,
              std::uint8_t* out) {
  const std::size_t in_channels = tags.is_planar ? 1 : tags.samples;
  const auto out_channels = static_cast<std::size_t>(canvas.channels);
  const std::size_t channels = std::min(in_channels, out_channels);
  const std::size_t bytes = size_of(canvas.dtype);
  if (tags.bits >= 8 && in_channels == out_channels) {
    std::copy_n(in, pixels * channels * bytes, out);
    return;
  }
  const unsigned step = tags.bits >= 8 || tags.meaning == Meaning::kPalette ? 1 : 255 / ((1U << tags.bits) - 1);
  for (std::size_t x = 0; x < pixels; ++x, out += out_channels * bytes) {
    if (tags.bits >= 8) {
      std::copy_n(in + x * in_channels * bytes, channels * bytes, out);
      continue;
    }
    for (std::size_t c = 0; c < channels; ++c) {
      out[c] = static_cast<std::uint8_t>(packed_sample(in, x * in_channels + c, tags.bits) * step);
    }
  }
}

void read_blocks(TiffFile& tiff, const Canvas& canvas, const DecodeJob& job) {
  const TiffTags& tags = tiff.tags();
  const Size block = tags.block;
  const std::size_t stride = divide_up<std::size_t>(
      static_cast<std::size_t>(block.width) * (tags.is_planar ? 1 : tags.samples) * tags.bits, 8);
  const std::size_t most_rows = static_cast<std::size_t>(std::min(block.height, canvas.height));
  check_sample_bytes(stride, job.limits);
  check_sample_bytes(stride * most_rows, job.limits);
  const std::span<std::byte> buffer = job.scratch.allocate(stride * most_rows);

  for (unsigned plane = 0; plane < (tags.is_planar ? static_cast<unsigned>(canvas.channels) : 1); ++plane) {
    for (int top = 0, rows = 0; top < canvas.height; top += rows) {
      rows = std::min(block.height, canvas.height - top);
      for (int left = 0, columns = 0; left < canvas.width; left += columns) {
        columns = std::min(block.width, canvas.width - left);
        tiff.read_block(left, top, plane, buffer.first(stride * static_cast<std::size_t>(rows)));
        const std::size_t offset =
            static_cast<std::size_t>(left) * canvas.pixel_bytes() + plane * size_of(canvas.dtype);
        for (int y = 0; y < rows; ++y) {
          copy_row(reinterpret_cast<const std::uint8_t*>(&buffer[static_cast<std::size_t>(y) * stride]), tags, canvas,
                   static_cast<std::size_t>(columns), canvas.writable_row(top + y) + offset);
        }
      }
    }
  }
}

Pixels read_stored(TiffFile& tiff, const DecodeJob& job) {
  const TiffTags& tags = tiff.tags();
  if (tags.block.width <= 0 || tags.block.height <= 0) fail<SampleError>("The TIFF's strips or tiles have no size.");
  if (static_cast<std::uint64_t>(tags.block.width) * static_cast<std::uint64_t>(tags.block.height) >
      job.limits.pixels) {
    fail<SampleError>("The TIFF claims tiles of {}x{} pixels, {}", tags.block.width, tags.block.height,
                      over_limit("pixels", job.limits.pixels));
  }
  if (tags.meaning == Meaning::kOther) {
    const Canvas rgba(tags.size, Color::kRgba, DType::kUInt8, job.scratch);
    tiff.read_as_rgba(rgba);
    return convert(rgba, DecodeMode::kRgb, job.scratch);
  }

  const Pixels type = type_for(tags, job.mode);
  // The limit on pixels does not bound the bands.
  if (type.color == Color::kUnknown)
    check_sample_bytes(
        type.pixel_bytes() * static_cast<std::uint64_t>(tags.size.width) * static_cast<std::uint64_t>(tags.size.height),
        job.limits);
  Canvas canvas(tags.size, type, job.scratch);
  read_blocks(tiff, canvas, job);
  if (tags.meaning == Meaning::kPalette) {
    Palette& palette = new_palette(job.scratch);
    tiff.read_palette(palette);
    canvas.palette = &palette;
  }
  if (tags.meaning == Meaning::kInvertedGrey && canvas.channels == 1 && !tags.is_float) {
    for (std::byte& byte : canvas.bytes) byte = ~byte;
  }
  if (tags.alpha_is_multiplied && has_alpha(canvas) && canvas.dtype == DType::kUInt8) divide_by_alpha(canvas);
  return canvas;
}

}  // namespace

// Pillow always turns a TIFF upright, so this does too.
const Codec kTiff = {
    .name = "TIFF",
    .recognises = is_tiff,
    .read_info =
        [](Bytes file) {
          const TiffFile tiff(file);
          const Size size = upright_size(tiff.tags().size, tiff.tags().orientation);
          return ImageInfo{size.width, size.height};
        },
    .decode =
        [](const DecodeJob& job) {
          TiffFile tiff(job.file);
          return turn_upright(read_stored(tiff, job), tiff.tags().orientation, job.scratch).crop(job.region);
        },
};

}  // namespace dlfeed::image
