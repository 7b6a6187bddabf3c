#include "dlfeed/transforms/values.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {

void Decode::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) plan->decode(options_);
}

void Decode::check_types(detail::TypeChecker& checker) const {
  for (detail::FieldType& field : checker.fields) {
    if (options_.exif && field.is_decoded) detail::fail_on_late_exif(field.name);
    if (field.instead && field.instead->kind == Kind::kBytes) field.instead.reset();
  }
  checker.expect(name(), Effect::kGeometry);
  for (detail::FieldType& field : checker.fields) {
    const bool converts = !detail::is_annotation(field.role) && options_.mode != DecodeMode::kUnchanged;
    field.dtype = converts ? std::optional(DType::kUInt8) : std::nullopt;
    field.channels = converts ? std::optional(options_.mode == DecodeMode::kRgb ? 3 : 1) : std::nullopt;
  }
}

}  // namespace dlfeed::transforms
