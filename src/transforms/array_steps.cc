#include "transforms/array_steps.h"

#include "core/boxes.h"
#include "core/fail.h"
#include "core/fields.h"
#include "dlfeed/transforms/arrays.h"
#include "transforms/arguments.h"

namespace dlfeed::transforms {

Value array_of(detail::Plan& plan, std::string_view step) {
  const Value& value = plan.value();
  if (value.kind() != Kind::kArray)
    fail<ArgumentError>("{} needs an array, but '{}' is {}.", step, plan.field(), type_of(value));
  return value;
}

std::size_t axis_in(const Shape& shape, int axis, std::string_view step, std::string_view field) {
  const auto rank = static_cast<int>(shape.size());
  if (axis >= rank || axis < -rank)
    fail<ArgumentError>("{} needs an axis {}, but '{}' has the shape {}.", step, axis, field, to_string(shape));
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

void cut_out(detail::Plan& plan, const Box& box, Scratch& scratch) {
  const Value value = plan.value();
  if (box.size == value.shape()) return;
  const std::span<std::byte> part = scratch.allocate(box.size.elements() * size_of(value.dtype()));
  copy_box(value.data(), value.shape(), box, size_of(value.dtype()), part);
  plan.set(Value::array(value.dtype(), box.size, part));
}

void expect_arrays(detail::TypeChecker& checker, std::string_view step) {
  checker.expect(step, detail::BuiltIn::Effect::kOther);
  for (detail::FieldType& field : checker.fields) {
    if (field.instead && field.instead->kind != Kind::kArray)
      fail<ArgumentError>("{} needs an array, but '{}' is {}.", step, field.name, name_of(field.instead->kind));
    field.channels.reset();
    field.is_scaled = !field.tensor_since.empty();
  }
}

RandomFlip::RandomFlip(int axis, double p)
    : BuiltIn("RandomFlip", Effect::kOther, motion_of_flip(p)), axis_(axis), p_(checked_probability(name(), p)) {}

void RandomFlip::apply(TransformContext& context) const {
  const bool happens = context.rng.chance(p_);
  for (detail::Plan* plan : context.plans) {
    const Value value = array_of(*plan, name());
    const std::size_t axis = axis_in(value.shape(), axis_, name(), plan->field());
    if (axis == 0) plan->forget_padding();
    if (!happens || value.data().empty()) continue;
    const Shape strides = strides_of(value.shape(), size_of(value.dtype()));
    Shape reversed = strides;
    reversed[axis] = -strides[axis];
    const std::span<std::byte> flipped = context.scratch.allocate(value.data().size());
    StridedCopy(size_of(value.dtype()), value.shape(), reversed, strides)(
        &value.data()[(value.shape()[axis] - 1) * strides[axis]], flipped.data());
    plan->set(Value::array(value.dtype(), value.shape(), flipped));
  }
}

void RandomFlip::check_types(detail::TypeChecker& checker) const {
  checker.refuse_annotations(name(), "Use RandomHorizontalFlip or RandomVerticalFlip.");
  expect_arrays(checker, name());
}

Truncate::Truncate(std::int64_t length, int axis) : BuiltIn("Truncate"), length_(length), axis_(axis) {
  if (length < 1) fail<ArgumentError>("Truncate needs a length of at least 1, but got {}.", length);
}

void Truncate::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) {
    Box box = whole_box(array_of(*plan, name()).shape());
    const std::size_t axis = axis_in(box.size, axis_, name(), plan->field());
    box.size[axis] = std::min(box.size[axis], length_);
    const std::optional<detail::Plan::Padded> padded = plan->padded();
    cut_out(*plan, box, context.scratch);
    if (padded) plan->note_padding({std::min(padded->length_before, box.size[0]), padded->value});
  }
}

void Truncate::check_types(detail::TypeChecker& checker) const {
  checker.refuse_annotations(name(), "Give it to each field under a key of its own.");
  expect_arrays(checker, name());
  if (axis_ == 0) checker.note_change_of_length();
}

}  // namespace dlfeed::transforms
