#include <algorithm>
#include <cmath>

#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"

namespace dlfeed::transforms {

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : BuiltIn("RandomResizedCrop", Effect::kLazyGeometry, Motion::kRandom),
      size_(checked_size(name(), size)),
      options_(options) {
  checked_range(name(), "scale", options.scale, kNotNegative);
  checked_range(name(), "ratio", options.ratio, kPositive);
}

RandomResizedCrop::Crop RandomResizedCrop::draw(Size image, Rng& rng) const {
  const auto [narrowest, widest] = options_.ratio;
  for (int i = 0; i < kTriesForRectangle; ++i) {
    const double area = static_cast<double>(image.height) * image.width * draw_within(options_.scale, rng);
    const double ratio = draw_ratio(options_.ratio, rng);
    const double width = std::nearbyint(std::sqrt(area * ratio));
    const double height = std::nearbyint(std::sqrt(area / ratio));
    if (width < 1 || width > image.width || height < 1 || height > image.height) continue;
    const int top = draw_up_to(image.height - static_cast<int>(height), rng);
    const int left = draw_up_to(image.width - static_cast<int>(width), rng);
    return {top, left, static_cast<int>(height), static_cast<int>(width)};
  }

  // The largest centred crop whose ratio is in range.
  const auto side = [](double ideal, int most) {
    return static_cast<int>(std::clamp<double>(std::nearbyint(ideal), 1, most));
  };
  const int height = side(image.width / narrowest, image.height);
  const int width = side(image.height * widest, image.width);
  return {(image.height - height) / 2, (image.width - width) / 2, height, width};
}

void RandomResizedCrop::apply(TransformContext& context) const {
  const Crop crop = draw(common_size(context, name()), context.rng);

  geometry::apply(geometry::Crop{{crop.left, crop.top, crop.width, crop.height}}, context, name());
  geometry::apply(geometry::Resize{size_, options_.interpolation}, context, name());
}

}  // namespace dlfeed::transforms
