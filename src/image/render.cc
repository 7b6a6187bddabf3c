#include "image/render.h"

#include <cstring>

#include "image/color.h"
#include "image/resample_any.h"
#include "image/resample_bytes.h"

namespace dlfeed::image {

Renderer::Renderer(const Geometry& geometry, Scratch& scratch, const Kernels& kernels)
    : taps_(geometry, scratch), scratch_(scratch), kernels_(kernels) {}

void Renderer::render(const Band& pixels, const Target& target) const {
  const bool keeps_layout = pixels.channels == 1 || (!target.planar && pixels.plane_stride == 0);
  if (keeps_layout && target.multiply.empty() && target.values.empty() && target.tables.empty() &&
      taps_.only_picks_rows()) {
    const std::size_t row_bytes = pixels.row_bytes();
    for (std::size_t y = 0; y < taps_.y.outputs(); ++y) {
      std::memcpy(target.data + y * row_bytes, pixels.row(taps_.y.first[y]), row_bytes);
    }
  } else if (pixels.dtype != DType::kUInt8) {
    resample_any(pixels, taps_, target, scratch_);
  } else if (has_alpha(pixels) && taps_.blends) {
    // Such an image never comes as planes.
    const Canvas blended(taps_.size(), pixels, scratch_);
    ByteResampler(pixels.channels, taps_, {.data = blended.bytes.data()}, kernels_, scratch_)
        .take({multiply_by_alpha(pixels, scratch_)}, 0);
    divide_by_alpha(blended);
    write_pixels(blended, target, scratch_);
  } else {
    ByteResampler(pixels.channels, taps_, target, kernels_, scratch_).take(pixels, 0);
  }
}

void Renderer::render(const Encoded& encoded, DecodeMode mode, const Target& target) const {
  const int channels = mode == DecodeMode::kRgb ? 3 : 1;
  ByteResampler resampler(channels, taps_, target, kernels_, scratch_);
  encoded.decode(mode, region(), resampler, scratch_);
}

void write_pixels(const Pixels& pixels, const Target& target, Scratch& scratch) {
  Renderer(Geometry(pixels.size()), scratch).render({pixels}, target);
}

}  // namespace dlfeed::image
