#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "dlfeed/transforms.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {
namespace {

TensorOptions checked_options(std::string_view step, const TensorOptions& options) {
  const DType dtype = options.dtype.value_or(DType::kFloat32);
  if (dtype != DType::kFloat32 && dtype != DType::kFloat16 && dtype != DType::kBFloat16) {
    fail<ArgumentError>("{} gives float32, float16 or bfloat16, not {}. Put Cast after it.", step, name_of(dtype));
  }
  return options;
}

bool all_finite(const std::vector<double>& numbers) {
  return !numbers.empty() && std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

}  // namespace

ToTensor::ToTensor(const TensorOptions& options)
    : options_(options.dtype == DType::kUInt8 ? options : checked_options("ToTensor", options)) {}

void ToTensor::apply(TransformContext& context) const { context.plan.to_tensor("ToTensor", options_); }

Normalize::Normalize(std::vector<double> mean, std::vector<double> std, const TensorOptions& options)
    : mean_(std::move(mean)), std_(std::move(std)), options_(checked_options("Normalize", options)) {
  if (!all_finite(mean_) || !all_finite(std_) || std::ranges::count(std_, 0.0) != 0) {
    fail<ArgumentError>("Normalize needs finite numbers for mean and std, and no std of 0.");
  }
  if (mean_.size() != std_.size() && mean_.size() != 1 && std_.size() != 1) {
    fail<ArgumentError>("Normalize has {} means but {} stds.", mean_.size(), std_.size());
  }
}

void Normalize::apply(TransformContext& context) const {
  context.plan.to_tensor("Normalize", options_);
  context.plan.normalize(mean_, std_);
}

}  // namespace dlfeed::transforms
