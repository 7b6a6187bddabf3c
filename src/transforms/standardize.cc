#include <algorithm>

#include "core/boxes.h"
#include "core/cast.h"
#include "dlfeed/transforms/arrays.h"
#include "transforms/arguments.h"
#include "transforms/array_steps.h"

namespace dlfeed::transforms {
namespace {

DType standardized_dtype(DType dtype, std::string_view field) {
  if (dtype >= DType::kComplex64)
    fail<ArgumentError>("Standardize needs real numbers, but '{}' is {}.", field, name_of(dtype));
  return is_whole(dtype) ? DType::kFloat32 : dtype;
}

/// Each mean serves `run` neighbouring elements in turn.
template <typename Float>
Value standardized(const Value& value, std::span<const double> mean, std::span<const double> std, std::size_t run,
                   Scratch& scratch) {
  const std::span<Float> numbers = scratch.allocate<Float>(value.shape().elements());
  cast_elements(value.data().data(), value.dtype(), numbers.data(), dtype_of<Float>(), numbers.size());
  for (std::size_t first = 0; first < numbers.size();) {
    for (std::size_t i = 0; i < mean.size(); ++i, first += run) {
      const auto subtract = static_cast<Float>(mean[i]);
      const auto divide = static_cast<Float>(std[i]);
      for (Float& number : numbers.subspan(first, run)) number = (number - subtract) / divide;
    }
  }
  return Value::array(numbers, value.shape());
}

}  // namespace

Standardize::Standardize(std::vector<double> mean, std::vector<double> std, int axis)
    : BuiltIn("Standardize"), mean_(std::move(mean)), std_(std::move(std)), axis_(axis) {
  const std::size_t fewer = std::min(mean_.size(), std_.size());
  const std::size_t count = std::max(mean_.size(), std_.size());
  if (fewer == 0 || (fewer != 1 && fewer != count))
    fail<ArgumentError>("Standardize needs as many values in mean as in std, or one, but has {} and {}.", mean_.size(),
                        std_.size());
  for (const double each : mean_) checked_number(name(), "mean", each, kFinite);
  for (const double each : std_) checked_number(name(), "std", each, kPositive);
  mean_.resize(count, mean_[0]);
  std_.resize(count, std_[0]);
}

void Standardize::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) {
    if (detail::is_annotation(plan->role()) || plan->annotation().is_per_box) continue;
    const Value value = array_of(*plan, name());
    const DType dtype = standardized_dtype(value.dtype(), plan->field());
    std::size_t run = value.shape().elements();
    if (mean_.size() > 1) {
      const std::size_t axis = axis_in(value.shape(), axis_, name(), plan->field());
      if (value.shape()[axis] != std::ssize(mean_))
        fail<ArgumentError>("Standardize has {} values for axis {}, but '{}' has the shape {}.", mean_.size(), axis_,
                            plan->field(), to_string(value.shape()));
      run = strides_of(value.shape(), 1)[axis];
    }
    const auto compute = dtype == DType::kFloat64 ? standardized<double> : standardized<float>;
    plan->set(compute(value, mean_, std_, run, context.scratch));
    plan->cast(dtype);
  }
}

void Standardize::check_types(detail::TypeChecker& checker) const {
  expect_arrays(checker, name());
  for (detail::FieldType& field : checker.fields) {
    if (field.dtype && !detail::is_annotation(field.role)) field.dtype = standardized_dtype(*field.dtype, field.name);
    field.is_in_unit_range = false;
  }
}

}  // namespace dlfeed::transforms
