#include "image/render.h"

#include <cstring>

#include "image/color.h"
#include "image/resample_any.h"
#include "image/resample_bytes.h"

namespace dlfeed::image {

Renderer::Renderer(const Geometry& geometry, Scratch& scratch, const Kernels& kernels)
    : taps_(geometry, scratch), scratch_(scratch), kernels_(kernels) {}

bool Renderer::only_copies_rows(int channels, const Target& target) const {
  return target.multiply.empty() && (!target.planar || channels == 1) && !taps_.blends && taps_.x.is_identity();
}

void Renderer::render(const Pixels& pixels, const Target& target) const {
  if (only_copies_rows(pixels.channels, target)) {
    const std::size_t row_bytes = pixels.row_bytes();
    for (std::size_t y = 0; y < taps_.y.outputs(); ++y) {
      std::memcpy(target.data + y * row_bytes, pixels.row(taps_.y.first[y]), row_bytes);
    }
  } else if (pixels.dtype != DType::kUInt8) {
    resample_any(pixels, taps_, target, scratch_);
  } else if (has_alpha(pixels) && taps_.blends) {
    const Canvas blended(taps_.size(), pixels, scratch_);
    ByteResampler(pixels.channels, taps_, {.data = blended.bytes.data()}, kernels_, scratch_)
        .take({multiply_by_alpha(pixels, scratch_)}, 0);
    divide_by_alpha(blended);
    write_pixels(blended, target, scratch_);
  } else {
    ByteResampler(pixels.channels, taps_, target, kernels_, scratch_).take({pixels}, 0);
  }
}

void Renderer::render(const Encoded& encoded, DecodeMode mode, const Target& target) const {
  const int channels = mode == DecodeMode::kRgb ? 3 : 1;
  if (only_copies_rows(channels, target)) return render(encoded.decode(mode, region(), scratch_), target);
  ByteResampler resampler(channels, taps_, target, kernels_, scratch_);
  encoded.decode(mode, region(), resampler, scratch_);
}

Pixels Renderer::render(const Pixels& pixels) const {
  if (!taps_.blends && taps_.x.is_identity() && taps_.y.is_identity()) return pixels;
  const Canvas canvas(taps_.size(), pixels, scratch_);
  render(pixels, {.data = canvas.bytes.data(), .dtype = pixels.dtype});
  return canvas;
}

void write_pixels(const Pixels& pixels, const Target& target, Scratch& scratch) {
  Renderer(Geometry(pixels.size()), scratch).render(pixels, target);
}

}  // namespace dlfeed::image
