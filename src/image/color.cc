#include "image/color.h"

#include <algorithm>

#include "core/cast.h"
#include "core/fail.h"
#include "image/lab.h"

namespace dlfeed::image {
namespace {

using Rgb = std::array<std::uint8_t, 3>;

/// a × b / 255, rounded.
std::uint8_t scale(unsigned a, unsigned b) {
  const unsigned product = a * b + 128;
  return static_cast<std::uint8_t>(((product >> 8) + product) >> 8);
}

std::uint8_t luma(const Rgb& rgb) {
  return static_cast<std::uint8_t>((rgb[0] * 19595U + rgb[1] * 38470U + rgb[2] * 7471U + 0x8000U) >> 16);
}

Pixels to_8_bits(const Pixels& pixels, Scratch& scratch) {
  if (pixels.dtype == DType::kUInt8) return pixels;
  Pixels like = pixels;
  like.dtype = DType::kUInt8;
  const Canvas canvas(pixels.size(), like, scratch);
  for (int y = 0; y < pixels.height; ++y) {
    std::uint8_t* out = canvas.writable_row(y);
    if (pixels.dtype == DType::kUInt16) {
      const auto* in = pixels.row<std::uint16_t>(y);
      std::transform(in, in + canvas.stride, out,
                     [](std::uint16_t value) { return static_cast<std::uint8_t>(value >> 8); });
    } else {
      cast_elements(pixels.row(y), pixels.dtype, out, DType::kUInt8, canvas.stride);
    }
  }
  return canvas;
}

template <typename ToRgb>
Pixels recolor(const Pixels& pixels, Color color, Scratch& scratch, ToRgb to_rgb) {
  const Canvas canvas(pixels.size(), color, DType::kUInt8, scratch);
  for (int y = 0; y < pixels.height; ++y) {
    const std::uint8_t* in = pixels.row(y);
    std::uint8_t* out = canvas.writable_row(y);
    for (int x = 0; x < pixels.width; ++x, in += pixels.channels) {
      const Rgb rgb = to_rgb(in);
      if (color == Color::kGrey) {
        *out++ = luma(rgb);
      } else {
        out = std::ranges::copy(rgb, out).out;
      }
    }
  }
  return canvas;
}

Color guess_color(const Pixels& pixels) {
  if (pixels.color != Color::kUnknown) return pixels.color;
  constexpr std::array kByChannels = {Color::kGrey, Color::kGreyAlpha, Color::kRgb, Color::kRgba};
  if (pixels.channels > 4) fail<ArgumentError>("An array with {} channels is neither grey nor RGB.", pixels.channels);
  return kByChannels[static_cast<std::size_t>(pixels.channels) - 1];
}

}  // namespace

Pixels convert(const Pixels& pixels, DecodeMode mode, Scratch& scratch) {
  if (mode == DecodeMode::kUnchanged) return pixels;
  if (pixels.color == Color::kLab && pixels.dtype == DType::kUInt8)
    return convert(lab_to_rgb(pixels, scratch), mode, scratch);
  const Color wanted = mode == DecodeMode::kRgb ? Color::kRgb : Color::kGrey;
  const Color color = guess_color(pixels);
  const Pixels narrow = to_8_bits(pixels, scratch);
  if (color == wanted) return narrow;
  switch (color) {
    case Color::kGrey:
    case Color::kGreyAlpha:
      return recolor(narrow, wanted, scratch, [](const std::uint8_t* in) { return Rgb{in[0], in[0], in[0]}; });
    case Color::kPalette:
      return recolor(narrow, wanted, scratch, [&](const std::uint8_t* in) { return (*pixels.palette)[in[0]]; });
    case Color::kCmyk:
      return recolor(narrow, wanted, scratch, [](const std::uint8_t* in) {
        const unsigned white = 255U - in[3];
        const auto lit = [white](unsigned ink) { return static_cast<std::uint8_t>(white - scale(ink, white)); };
        return Rgb{lit(in[0]), lit(in[1]), lit(in[2])};
      });
    default:
      return recolor(narrow, wanted, scratch, [](const std::uint8_t* in) { return Rgb{in[0], in[1], in[2]}; });
  }
}

Pixels multiply_by_alpha(const Pixels& pixels, Scratch& scratch) {
  const Canvas canvas(pixels.size(), pixels, scratch);
  const int alpha = pixels.channels - 1;
  for (int y = 0; y < pixels.height; ++y) {
    const std::uint8_t* in = pixels.row(y);
    std::uint8_t* out = canvas.writable_row(y);
    for (int x = 0; x < pixels.width; ++x, in += pixels.channels, out += pixels.channels) {
      for (int c = 0; c < alpha; ++c) out[c] = scale(in[c], in[alpha]);
      out[alpha] = in[alpha];
    }
  }
  return canvas;
}

void divide_by_alpha(const Canvas& canvas) {
  const int alpha = canvas.channels - 1;
  for (int y = 0; y < canvas.height; ++y) {
    std::uint8_t* pixel = canvas.writable_row(y);
    for (int x = 0; x < canvas.width; ++x, pixel += canvas.channels) {
      if (pixel[alpha] == 0) continue;
      for (int c = 0; c < alpha; ++c) {
        pixel[c] = static_cast<std::uint8_t>(std::min(255 * pixel[c] / pixel[alpha], 255));
      }
    }
  }
}

}  // namespace dlfeed::image
