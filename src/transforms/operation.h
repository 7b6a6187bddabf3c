#pragma once

#include <cstdint>

#include "transforms/lazy_image.h"

namespace dlfeed::transforms {

/// One change of an image by one amount, which the colour steps and the policies are made of. The policies draw by
/// these numbers, so the order stays.
enum class Operation : std::uint8_t {
  kIdentity,
  /// These five move pixels: by a slope, by pixels, and by degrees.
  kShearX,
  kShearY,
  kTranslateX,
  kTranslateY,
  kRotate,
  /// These four take a factor.
  kBrightness,
  kSaturation,
  kContrast,
  kSharpness,
  kPosterize,
  kSolarize,
  kAutocontrast,
  kEqualize,
  kInvert,
  kHue,
};

inline bool moves_pixels(Operation operation) {
  return operation >= Operation::kShearX && operation <= Operation::kRotate;
}

/// The affine map of an operation that moves pixels.
image::Affine affine_of(Operation operation, double amount, Size size);

/// Applies an operation that changes colours. The image is grey or RGB, of uint8.
void recolor(detail::LazyImage& image, Operation operation, double amount);

}  // namespace dlfeed::transforms
