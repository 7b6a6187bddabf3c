#include "core/cast.h"
#include "core/fail.h"
#include "dlfeed/transforms/values.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {

void Cast::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) plan->cast(dtype_);
}

void Cast::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  for (detail::FieldType& field : checker.fields) {
    if (field.instead && field.instead->kind != Kind::kArray) {
      fail<ArgumentError>("Cast needs an array or an image, but '{}' is {}.", field.name, name_of(field.instead->kind));
    }
    const bool only_narrows = field.dtype == DType::kFloat32 && is_half(dtype_);
    if (!field.tensor_since.empty() && !only_narrows && field.dtype != dtype_) field.is_scaled = true;
    field.dtype = dtype_;
  }
}

}  // namespace dlfeed::transforms
