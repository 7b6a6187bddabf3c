#include <algorithm>
#include <cmath>

#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

int least_of(const Padding& padding) { return std::min({padding.left, padding.top, padding.right, padding.bottom}); }
int most_of(const Padding& padding) { return std::max({padding.left, padding.top, padding.right, padding.bottom}); }

Size padded(const TransformContext& context, std::string_view step, Size size, const Padding& padding) {
  const std::int64_t height = std::int64_t{size.height} + padding.top + padding.bottom;
  const std::int64_t width = std::int64_t{size.width} + padding.left + padding.right;
  context.plans.front()->check_size(step, height, width);
  return {static_cast<int>(height), static_cast<int>(width)};
}

void extend_all(const TransformContext& context, std::string_view step, const Padding& padding, PaddingMode mode) {
  if (most_of(padding) != 0) geometry::apply(geometry::Extend{padding, mode}, context, step);
}

void check_padding(const detail::TypeChecker& checker, std::string_view step, PaddingMode mode, const Fill& fill) {
  if (mode == PaddingMode::kConstant) return checker.expect_fill(step, fill);
  checker.refuse_annotations(step, R"(Its padding would show objects again. Use padding_mode="constant".)");
}

/// Where a crop starts. Like torchvision's, it rounds halves to even within the image, and pads the far side more.
int centred(int margin) { return margin < 0 ? margin / 2 : static_cast<int>(std::nearbyint(margin / 2.0)); }

}  // namespace

CenterCrop::CenterCrop(Size size)
    : BuiltIn("CenterCrop", Effect::kLazyGeometry, Motion::kFixed), size_(checked_size(name(), size)) {}

void CenterCrop::apply(TransformContext& context) const {
  const Size size = common_size(context, name());
  const image::Rect window = {centred(size.width - size_.width), centred(size.height - size_.height), size_.width,
                              size_.height};
  geometry::apply(geometry::Crop{window}, context, name());
}

Pad::Pad(Padding padding, PadOptions options)
    : BuiltIn("Pad", Effect::kGeometry, Motion::kFixed), padding_(padding), options_(std::move(options)) {
  check_fill(name(), options_.fill);
}

void Pad::apply(TransformContext& context) const {
  const Size size = common_size(context, name());
  const Padding cut(std::min(padding_.left, 0), std::min(padding_.top, 0), std::min(padding_.right, 0),
                    std::min(padding_.bottom, 0));
  if (std::int64_t{size.width} + cut.left + cut.right < 1 || std::int64_t{size.height} + cut.top + cut.bottom < 1) {
    fail("Pad's negative padding leaves nothing of an image of {}x{}.", size.width, size.height);
  }
  const bool fills = options_.padding_mode == PaddingMode::kConstant;
  const Size whole = padded(context, name(), size, padding_);
  const Padding& first = fills ? padding_ : cut;
  const Size window = fills ? whole : padded(context, name(), size, cut);
  geometry::apply(geometry::Crop{{-first.left, -first.top, window.width, window.height}, options_.fill}, context,
                  name());
  extend_all(context, name(),
             {padding_.left - first.left, padding_.top - first.top, padding_.right - first.right,
              padding_.bottom - first.bottom},
             options_.padding_mode);
}

void Pad::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  check_padding(checker, name(), options_.padding_mode, options_.fill);
}

RandomCrop::RandomCrop(Size size, RandomCropOptions options)
    : BuiltIn("RandomCrop", Effect::kLazyGeometry, Motion::kRandom),
      size_(checked_size(name(), size)),
      options_(std::move(options)) {
  if (least_of(options_.padding) < 0) fail<ArgumentError>("RandomCrop's padding cannot be negative.");
  check_fill(name(), options_.fill);
}

void RandomCrop::apply(TransformContext& context) const {
  const Padding& padding = options_.padding;
  const Size size = padded(context, name(), common_size(context, name()), padding);
  // Like torchvision, add all that is missing on both sides.
  const Padding lack(std::max(size_.width - size.width, 0), std::max(size_.height - size.height, 0));
  if (most_of(lack) > 0 && !options_.pad_if_needed) {
    fail("RandomCrop cannot take {}x{} pixels from an image of {}x{}. Set pad_if_needed, or put Resize before it.",
         size_.width, size_.height, size.width, size.height);
  }
  const Size whole = padded(context, name(), size, lack);
  image::Rect window = {.width = size_.width, .height = size_.height};
  window.top = draw_up_to(whole.height - size_.height, context.rng);
  window.left = draw_up_to(whole.width - size_.width, context.rng);
  if (options_.padding_mode == PaddingMode::kConstant) {
    window.left -= padding.left + lack.left;
    window.top -= padding.top + lack.top;
  } else {
    extend_all(context, name(), padding, options_.padding_mode);
    extend_all(context, name(), lack, options_.padding_mode);
  }
  geometry::apply(geometry::Crop{window, options_.fill}, context, name());
}

void RandomCrop::check_types(detail::TypeChecker& checker) const {
  const bool pads = options_.pad_if_needed || most_of(options_.padding) > 0;
  checker.expect(name(), pads ? Effect::kGeometry : effect());
  if (pads) check_padding(checker, name(), options_.padding_mode, options_.fill);
}

}  // namespace dlfeed::transforms
