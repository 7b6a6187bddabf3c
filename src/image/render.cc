#include "image/render.h"

#include <cstring>

#include "image/color.h"
#include "image/resample_any.h"
#include "image/resample_bytes.h"

namespace dlfeed::image {

Renderer::Renderer(const Geometry& geometry, Scratch& scratch, const Kernels& kernels)
    : x_(make_taps(geometry.x, geometry.interpolation, scratch)),
      y_(make_taps(geometry.y, geometry.interpolation, scratch)),
      scratch_(scratch),
      kernels_(kernels) {}

void Renderer::render(const Pixels& pixels, const Target& target) const {
  const bool keeps_rows = target.multiply.empty() && (!target.planar || pixels.channels == 1);
  if (keeps_rows && y_.count == 1 && x_.is_identity()) {
    const std::size_t row_bytes = pixels.row_bytes();
    for (std::size_t y = 0; y < y_.outputs(); ++y)
      std::memcpy(target.data + y * row_bytes, pixels.row(y_.first[y]), row_bytes);
  } else if (pixels.dtype != DType::kUInt8) {
    resample_any(pixels, x_, y_, target, scratch_);
  } else if (has_alpha(pixels) && blends()) {
    const Canvas blended({static_cast<int>(y_.outputs()), static_cast<int>(x_.outputs())}, pixels, scratch_);
    resample_bytes(multiply_by_alpha(pixels, scratch_), x_, y_, {.data = blended.bytes.data()}, kernels_, scratch_);
    divide_by_alpha(blended);
    write_pixels(blended, target, scratch_);
  } else {
    resample_bytes(pixels, x_, y_, target, kernels_, scratch_);
  }
}

Pixels Renderer::render(const Pixels& pixels) const {
  if (x_.is_identity() && y_.is_identity()) return pixels;
  const Canvas canvas({static_cast<int>(y_.outputs()), static_cast<int>(x_.outputs())}, pixels, scratch_);
  render(pixels, {.data = canvas.bytes.data(), .dtype = pixels.dtype});
  return canvas;
}

void write_pixels(const Pixels& pixels, const Target& target, Scratch& scratch) {
  Renderer(Geometry(pixels.size()), scratch).render(pixels, target);
}

}  // namespace dlfeed::image
