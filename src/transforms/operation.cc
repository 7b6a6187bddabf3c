#include "transforms/operation.h"

#include <cmath>
#include <numbers>

#include "image/filters.h"
#include "image/tone.h"

namespace dlfeed::transforms {

image::Affine affine_of(Operation operation, double amount, Size size) {
  using enum Operation;
  if (operation == kRotate) return image::rotation_of(amount, std::nullopt, false, size);
  image::Motion motion;
  if (operation == kShearX || operation == kShearY) {
    motion.shear[operation == kShearX ? 0 : 1] = std::atan(amount) * (180 / std::numbers::pi);
    motion.center = image::Point{0, 0};
  } else {
    motion.translation[operation == kTranslateX ? 0 : 1] = std::trunc(amount);
  }
  return image::affine_of(motion, size);
}

void recolor(detail::LazyImage& image, Operation operation, double amount) {
  using enum Operation;
  const bool is_grey = image.channels() == 1;
  if (operation >= kBrightness && operation <= kSharpness && amount == 1) return;
  switch (operation) {
    case kBrightness:
      return image.map(image::scaling_table(0, amount));
    case kSaturation:
      return is_grey ? void() : image::saturate(image.planes(), amount);
    case kContrast:
      return image.map(image::scaling_table(image::mean_luma(image.planes(), image.scratch()), amount));
    case kSharpness:
      image = {image::sharpen(image.planes(), amount, image.scratch()), image.scratch()};
      return;
    case kPosterize:
      return image.map(image::posterizing_table(static_cast<int>(amount)));
    case kSolarize:
      return image.map(image::solarizing_table(amount));
    case kInvert:
      return image.map(image::solarizing_table(0));
    case kAutocontrast:
      for (int c = 0; c < image.channels(); ++c) image.map(c, image::stretching_table(image.histogram(c)));
      return;
    case kEqualize:
      for (int c = 0; c < image.channels(); ++c) image.map(c, image::equalizing_table(image.histogram(c)));
      return;
    case kHue:
      return is_grey ? void() : image::turn_hue(image.planes(), amount);
    default:
      return;
  }
}

}  // namespace dlfeed::transforms
