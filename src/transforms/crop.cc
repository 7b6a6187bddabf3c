#include <algorithm>
#include <array>
#include <cmath>

#include "dlfeed/transforms.h"
#include "image/pad.h"
#include "transforms/arguments.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {
namespace {

void pad(TransformContext& context, std::string_view step, const Padding& padding, PaddingMode mode,
         std::span<const double> fill) {
  if (padding.left == 0 && padding.top == 0 && padding.right == 0 && padding.bottom == 0) return;
  const image::Pixels& pixels = context.plan.pixels(step);
  context.plan.check_size(step, std::int64_t{pixels.height} + padding.top + padding.bottom,
                          std::int64_t{pixels.width} + padding.left + padding.right);
  context.plan.replace(image::pad(pixels, padding, mode, fill, context.scratch));
}

/// How much `size` lacks of `wanted`.
Size shortfall(Size size, Size wanted) {
  return {std::max(wanted.height - size.height, 0), std::max(wanted.width - size.width, 0)};
}

/// Halves round to even, as in Python.
int centred(int room) { return static_cast<int>(std::nearbyint(room / 2.0)); }

int anywhere(int room, Rng& rng) { return static_cast<int>(rng.below(static_cast<std::uint64_t>(room) + 1)); }

}  // namespace

CenterCrop::CenterCrop(Size size) : size_(checked_size("CenterCrop", size)) {}

void CenterCrop::apply(TransformContext& context) const {
  const auto [rows, columns] = shortfall(context.plan.image("CenterCrop").size(), size_);
  pad(context, "CenterCrop", {columns / 2, rows / 2, columns - columns / 2, rows - rows / 2}, PaddingMode::kConstant,
      std::array{0.0});
  auto& image = context.plan.image("CenterCrop");
  image.crop({centred(image.size().width - size_.width), centred(image.size().height - size_.height), size_.width,
              size_.height});
}

RandomCrop::RandomCrop(Size size, RandomCropOptions options)
    : size_(checked_size("RandomCrop", size)), options_(std::move(options)) {
  const Padding& padding = options_.padding;
  if (std::min({padding.left, padding.top, padding.right, padding.bottom}) < 0) {
    fail<ArgumentError>("RandomCrop's padding cannot be negative.");
  }
  if (options_.fill.empty()) fail<ArgumentError>("RandomCrop's fill needs at least one value.");
}

void RandomCrop::apply(TransformContext& context) const {
  pad(context, "RandomCrop", options_.padding, options_.padding_mode, options_.fill);
  const Size size = context.plan.image("RandomCrop").size();
  const auto [rows, columns] = shortfall(size, size_);
  if ((rows > 0 || columns > 0) && !options_.pad_if_needed) {
    fail("RandomCrop cannot take {}x{} pixels from an image of {}x{}. Set pad_if_needed, or put Resize before it.",
         size_.width, size_.height, size.width, size.height);
  }
  // Like torchvision, add all that is missing on both sides.
  pad(context, "RandomCrop", {columns, rows}, options_.padding_mode, options_.fill);
  auto& image = context.plan.image("RandomCrop");
  const int top = anywhere(image.size().height - size_.height, context.rng);
  const int left = anywhere(image.size().width - size_.width, context.rng);
  image.crop({left, top, size_.width, size_.height});
}

}  // namespace dlfeed::transforms
