#include "dataset/coercion.h"

#include <algorithm>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"

namespace dlfeed {
namespace {

Value cast_to(const Value& value, DType dtype, Scratch& scratch) {
  const std::span<std::byte> bytes = scratch.allocate(value.shape().elements() * size_of(dtype));
  cast_elements(value.data().data(), value.dtype(), bytes.data(), dtype, value.shape().elements());
  return Value::array(dtype, value.shape(), bytes);
}

Value empty_list_of(const Field& field) {
  if (field.kind == Kind::kTextList) return Value::text_list("[]");
  Shape shape = {0};
  for (std::size_t axis = 1; axis < field.shape.size(); ++axis)
    shape.push_back(std::max<std::int64_t>(field.shape[axis], 0));
  return Value::array(field.dtype, shape, {});
}

bool is_real(DType dtype) { return !is_whole(dtype) && dtype < DType::kComplex64; }

}  // namespace

bool is_untyped(const Field& field) {
  return field.kind == Kind::kArray && field.dtype == DType::kFloat64 && field.shape == Shape{0};
}

bool is_list(const Value& value) {
  return value.kind() == Kind::kTextList || (value.kind() == Kind::kArray && !value.shape().empty());
}

Value coerced(const Value& value, const Field& field, Scratch& scratch) {
  const Field given = field_of("", value);
  const bool holds_lists = field.kind == Kind::kTextList || (field.kind == Kind::kArray && !field.shape.empty());
  if (is_untyped(given) && holds_lists) return empty_list_of(field);
  if (!is_integer_array(given) || field.kind != Kind::kArray || !is_real(field.dtype)) return value;
  const Value floats = cast_to(value, field.dtype, scratch);
  if (!std::ranges::equal(cast_to(floats, value.dtype(), scratch).data(), value.data()))
    fail<ArgumentError>("Its field '{}' has an integer that {}, the type of the samples before it, would round.",
                        field.name, name_of(field.dtype));
  return floats;
}

}  // namespace dlfeed
