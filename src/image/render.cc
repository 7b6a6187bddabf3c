#include "image/render.h"

#include <cstring>

#include "image/color.h"
#include "image/resample_any.h"
#include "image/resample_bytes.h"

namespace dlfeed::image {

Renderer::Renderer(const Geometry& geometry, Scratch& scratch, const Kernels& kernels)
    : taps_(geometry, scratch), scratch_(scratch), kernels_(kernels) {}

void Renderer::render(const Pixels& pixels, const Target& target) const {
  const bool keeps_rows = target.multiply.empty() && (!target.planar || pixels.channels == 1);
  if (keeps_rows && !taps_.blends && taps_.x.is_identity()) {
    const std::size_t row_bytes = pixels.row_bytes();
    for (std::size_t y = 0; y < taps_.y.outputs(); ++y) {
      std::memcpy(target.data + y * row_bytes, pixels.row(taps_.y.first[y]), row_bytes);
    }
  } else if (pixels.dtype != DType::kUInt8) {
    resample_any(pixels, taps_, target, scratch_);
  } else if (has_alpha(pixels) && taps_.blends) {
    const Canvas blended(taps_.size(), pixels, scratch_);
    resample_bytes(multiply_by_alpha(pixels, scratch_), taps_, {.data = blended.bytes.data()}, kernels_, scratch_);
    divide_by_alpha(blended);
    write_pixels(blended, target, scratch_);
  } else {
    resample_bytes(pixels, taps_, target, kernels_, scratch_);
  }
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
