#include <algorithm>
#include <cmath>

#include "dlfeed/transforms.h"
#include "transforms/arguments.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {
namespace {

constexpr int kTries = 10;

void check_range(std::string_view name, const std::array<double, 2>& range, bool may_start_at_0) {
  const auto [low, high] = range;
  if (!((low > 0 || (may_start_at_0 && low == 0)) && low <= high && std::isfinite(high))) {
    fail<ArgumentError>("RandomResizedCrop's {} must be positive and rising, but is ({}, {}).", name, low, high);
  }
}

}  // namespace

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : size_(checked_size("RandomResizedCrop", size)), options_(options) {
  check_range("scale", options.scale, true);
  check_range("ratio", options.ratio, false);
}

RandomResizedCrop::Crop RandomResizedCrop::draw(Size image, Rng& rng) const {
  const auto [narrowest, widest] = options_.ratio;
  for (int i = 0; i < kTries; ++i) {
    const double area =
        static_cast<double>(image.height) * image.width * rng.uniform(options_.scale[0], options_.scale[1]);
    const double ratio = std::exp(rng.uniform(std::log(narrowest), std::log(widest)));
    const double width = std::nearbyint(std::sqrt(area * ratio));
    const double height = std::nearbyint(std::sqrt(area / ratio));
    if (width < 1 || width > image.width || height < 1 || height > image.height) continue;
    const auto top = static_cast<int>(rng.below(static_cast<std::uint64_t>(image.height - height + 1)));
    const auto left = static_cast<int>(rng.below(static_cast<std::uint64_t>(image.width - width + 1)));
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
  context.plan.check_size("RandomResizedCrop", size_.height, size_.width);
  auto& image = context.plan.image("RandomResizedCrop");
  const Crop crop = draw(image.size(), context.rng);
  image.crop({crop.left, crop.top, crop.width, crop.height});
  image.resize(size_, options_.interpolation);
}

}  // namespace dlfeed::transforms
