#include <algorithm>
#include <cmath>

#include "core/cast.h"
#include "core/fail.h"
#include "dlfeed/transforms/values.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

TensorOptions checked_options(std::string_view step, const TensorOptions& options) {
  const DType dtype = options.dtype.value_or(DType::kFloat32);
  if (dtype != DType::kFloat32 && !is_half(dtype)) {
    fail<ArgumentError>("{} gives float32, float16 or bfloat16, not {}. Put Cast after it.", step, name_of(dtype));
  }
  return options;
}

bool all_finite(const std::vector<double>& numbers) {
  return !numbers.empty() && std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

void infer_tensor(detail::TypeChecker& checker, std::string_view step, const TensorOptions& options) {
  checker.expect_images(step);
  for (detail::FieldType& field : checker.fields) {
    if (detail::is_annotation(field.role)) continue;
    if (options.dtype == DType::kUInt8 &&
        (!field.tensor_since.empty() || field.dtype.value_or(DType::kUInt8) != DType::kUInt8)) {
      fail<ArgumentError>("{} gives uint8 only from an image of uint8. Use Cast for that.", step);
    }
    const bool has_levels =
        field.dtype == DType::kUInt8 || (field.dtype == DType::kUInt16 && field.tensor_since.empty());
    field.is_in_unit_range |= has_levels && options.dtype != DType::kUInt8;
    const bool stays_half = !field.tensor_since.empty() && field.dtype && is_half(*field.dtype);
    if (options.dtype || !stays_half) field.dtype = options.dtype.value_or(DType::kFloat32);
    if (field.tensor_since.empty()) field.tensor_since = step;
  }
}

}  // namespace

ToTensor::ToTensor(const TensorOptions& options)
    : BuiltIn("ToTensor"), options_(options.dtype == DType::kUInt8 ? options : checked_options(name(), options)) {}

void ToTensor::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) {
    if (!detail::is_annotation(plan->role())) plan->to_tensor(name(), options_);
  }
}

void ToTensor::check_types(detail::TypeChecker& checker) const { infer_tensor(checker, name(), options_); }

Normalize::Normalize(std::vector<double> mean, std::vector<double> std, const TensorOptions& options)
    : BuiltIn("Normalize"), mean_(std::move(mean)), std_(std::move(std)), options_(checked_options(name(), options)) {
  if (!all_finite(mean_) || !all_finite(std_) || std::ranges::count(std_, 0.0) != 0) {
    fail<ArgumentError>("Normalize needs finite numbers for mean and std, and no std of 0.");
  }
  if (mean_.size() != std_.size() && mean_.size() != 1 && std_.size() != 1) {
    fail<ArgumentError>("Normalize has {} means but {} stds.", mean_.size(), std_.size());
  }
}

void Normalize::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) {
    if (detail::is_annotation(plan->role())) continue;
    plan->to_tensor(name(), options_);
    plan->normalize(mean_, std_);
  }
}

void Normalize::check_types(detail::TypeChecker& checker) const {
  infer_tensor(checker, name(), options_);
  for (detail::FieldType& field : checker.fields) {
    if (detail::is_annotation(field.role)) continue;
    detail::TypeChecker::expect_for_channels(name(), field, std::max(mean_.size(), std_.size()));
    std::optional<std::string> warning = detail::warning_of_large_mean(field.name, mean_);
    if (std::exchange(field.is_in_unit_range, false) && warning) checker.warnings.push_back(std::move(*warning));
  }
}

}  // namespace dlfeed::transforms
