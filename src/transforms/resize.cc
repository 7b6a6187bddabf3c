#include <algorithm>

#include "dlfeed/transforms.h"
#include "transforms/arguments.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {

Resize::Resize(int shorter_side, const ResizeOptions& options)
    : size_(checked_size("Resize", shorter_side)), keeps_ratio_(true), options_(options) {
  if (options.max_size && *options.max_size <= shorter_side) {
    fail<ArgumentError>("Resize needs a max_size above the size {}, but got {}.", shorter_side, *options.max_size);
  }
}

Resize::Resize(Size size, const ResizeOptions& options)
    : size_(checked_size("Resize", size)), keeps_ratio_(false), options_(options) {
  if (options.max_size) fail<ArgumentError>("Resize takes max_size only with a single size, that of the shorter side.");
}

void Resize::apply(TransformContext& context) const {
  auto& image = context.plan.image("Resize");
  std::int64_t height = size_.height;
  std::int64_t width = size_.width;
  if (keeps_ratio_) {
    const Size old = image.size();
    std::int64_t& shorter = old.width <= old.height ? width : height;
    std::int64_t& longer = old.width <= old.height ? height : width;
    // These divisions truncate, as torchvision's do.
    longer = shorter * std::max(old.width, old.height) / std::min(old.width, old.height);
    if (options_.max_size && longer > *options_.max_size) {
      shorter = std::max<std::int64_t>(*options_.max_size * shorter / longer, 1);
      longer = *options_.max_size;
    }
  }
  context.plan.check_size("Resize", height, width);
  image.resize({static_cast<int>(height), static_cast<int>(width)}, options_.interpolation);
}

}  // namespace dlfeed::transforms
