#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/fields.h"
#include "dlfeed/transforms/regularizers.h"
#include "image/kernels/kernels.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/mixture.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

using Stack = detail::Mixture::Stack;

MixOptions checked_mix(std::string_view step, MixOptions options) {
  checked_number(step, "alpha", options.alpha, kPositive);
  checked_number(step, "num_classes", static_cast<double>(options.num_classes.value_or(1)),
                 {"from 1 to 2^24", 1, 0x1p24});
  checked_number(step, "label_smoothing", options.label_smoothing, {"from 0 to 1", 0, 1});
  return options;
}

[[noreturn]] void fail_on_sample(std::string_view step) {
  fail<ArgumentError>("{} works on whole batches. Put it in `batch_transforms`, not `transforms`.", step);
}

void infer_mix(detail::TypeChecker& checker, std::string_view step, const MixOptions& options) {
  if (!checker.fields.empty()) fail_on_sample(step);
  checker.mixes.emplace_back(step, options);
}

const detail::Mixture& mixture_in(const TransformContext& context, std::string_view step) {
  if (context.mixture == nullptr) fail_on_sample(step);
  return *context.mixture;
}

[[noreturn]] void fail_on_type(std::string_view step, std::string_view needs, const Stack& stack) {
  fail<ArgumentError>("{} needs {}, but '{}' is {}.", step, needs, stack.name,
                      type_of(Field{"", stack.form.kind, stack.form.dtype, stack.form.shape}));
}

/// Each row keeps `share` of itself. It goes through the rows a piece at a time, so that what the row before was is
/// still in the cache.
void blend_rows(const Stack& stack, std::size_t rows, double share, Scratch& scratch) {
  constexpr std::size_t kPiece = 4096;
  const auto mix = image::chosen_kernels().pixels.mix;
  const DType dtype = stack.form.dtype;
  const std::size_t row_bytes = stack.form.bytes();
  const std::span<float> before = scratch.allocate<float>(kPiece);
  const std::span<std::byte> last = scratch.allocate(kPiece * size_of(dtype));
  std::ranges::fill(before, 0.0F);
  for (std::size_t at = stack.begin; at < stack.end; at += last.size()) {
    const std::size_t bytes = std::min(last.size(), stack.end - at);
    const auto blend = [&](std::byte* values) {
      mix({dtype, values, before.data(), bytes / size_of(dtype), static_cast<float>(share)});
    };
    std::memcpy(last.data(), stack.data + (rows - 1) * row_bytes + at, bytes);
    blend(last.data());
    for (std::size_t row = 0; row < rows; ++row) blend(stack.data + row * row_bytes + at);
  }
}

/// How an image lies in memory.
struct Layout {
  explicit Layout(const detail::Form& form) : pixel_bytes(size_of(form.dtype)) {
    constexpr std::int64_t kMostChannels = 4;
    const Shape& shape = form.shape;
    const std::size_t axes = shape.size();
    const bool is_hwc =
        axes >= 3 && !form.is_tensor && (shape[axes - 1] <= kMostChannels || (axes == 3 && shape[0] > kMostChannels));
    height = static_cast<int>(shape[axes - (is_hwc ? 3 : 2)]);
    width = static_cast<int>(shape[axes - (is_hwc ? 2 : 1)]);
    const auto channels = static_cast<std::size_t>(is_hwc ? shape[axes - 1] : form.channels_last ? shape[axes - 3] : 1);
    pixel_bytes *= channels;
    planes = shape.elements() / height / width / channels;
  }

  int height;
  int width;
  std::size_t planes = 1;
  std::size_t pixel_bytes;
};

}  // namespace

MixUp::MixUp(MixOptions options) : BuiltIn("MixUp"), options_(checked_mix(name(), std::move(options))) {}

void MixUp::apply(TransformContext& context) const {
  const auto& [rows, images, labels] = mixture_in(context, name());
  using enum DType;
  const DType dtype = images.form.dtype;
  if (images.form.kind != Kind::kArray ||
      (dtype != kUInt8 && dtype != kFloat32 && dtype != kFloat16 && dtype != kBFloat16)) {
    fail_on_type(name(), "float32, float16, bfloat16 or uint8", images);
  }
  const double share = draw_beta(options_.alpha, context.rng);
  blend_rows(images, rows, share, context.scratch);
  blend_rows(labels, rows, share, context.scratch);
}

void MixUp::check_types(detail::TypeChecker& checker) const { infer_mix(checker, name(), options_); }

CutMix::CutMix(MixOptions options) : BuiltIn("CutMix"), options_(checked_mix(name(), std::move(options))) {}

void CutMix::apply(TransformContext& context) const {
  const auto& [rows, images, labels] = mixture_in(context, name());
  if (images.form.shape.size() < 2 || images.form.bytes() == 0) fail_on_type(name(), "images", images);
  const Layout layout(images.form);
  const double reach = 0.5 * std::sqrt(1 - draw_beta(options_.alpha, context.rng));
  const auto draw_span = [&](int length) {
    const int middle = draw_up_to(length - 1, context.rng);
    const auto half = static_cast<int>(reach * length);
    return std::pair(std::max(middle - half, 0), std::min(middle + half, length));
  };
  const auto [left, right] = draw_span(layout.width);
  const auto [top, bottom] = draw_span(layout.height);

  const std::size_t row_bytes = images.form.bytes();
  const std::span<std::byte> last = context.scratch.allocate((right - left) * layout.pixel_bytes);
  for (std::size_t plane = 0; plane < layout.planes; ++plane) {
    for (int y = top; y < bottom; ++y) {
      const std::size_t start = ((plane * layout.height + y) * layout.width + left) * layout.pixel_bytes;
      const std::size_t begin = std::max(start, images.begin);
      const std::size_t end = std::min(start + last.size(), images.end);
      if (begin >= end) continue;
      std::byte* const run = images.data + begin;
      std::memcpy(last.data(), run + (rows - 1) * row_bytes, end - begin);
      for (std::size_t row = rows - 1; row > 0; --row)
        std::memcpy(run + row * row_bytes, run + (row - 1) * row_bytes, end - begin);
      std::memcpy(run, last.data(), end - begin);
    }
  }
  const double cut = static_cast<double>(right - left) * (bottom - top) / layout.width / layout.height;
  blend_rows(labels, rows, 1 - cut, context.scratch);
}

void CutMix::check_types(detail::TypeChecker& checker) const { infer_mix(checker, name(), options_); }

}  // namespace dlfeed::transforms
