#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "dlfeed/transforms/detection.h"
#include "dlfeed/transforms/values.h"
#include "transforms/arguments.h"
#include "transforms/fill.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {

PadTo::PadTo(const PadToOptions& options) : BuiltIn("PadTo"), options_(options) {
  if (options.length.has_value() == options.multiple.has_value()) {
    fail<ArgumentError>("PadTo needs either a length or a multiple.");
  }
  if (options.length.value_or(1) < 1 || options.multiple.value_or(1) < 1) {
    fail<ArgumentError>("PadTo needs a length or a multiple of at least 1.");
  }
}

namespace {

void pad_to(detail::Plan& plan, const PadToOptions& options, Scratch& scratch) {
  const Value value = plan.value();
  const auto rank = static_cast<int>(value.shape().size());
  if (value.kind() != Kind::kArray || options.axis >= rank || options.axis < -rank) {
    fail<ArgumentError>("PadTo needs an array with an axis {}, but got {}.", options.axis, type_of(value));
  }
  const auto axis = static_cast<std::size_t>((options.axis + rank) % rank);
  const std::int64_t length = value.shape()[axis];
  Shape shape = value.shape();
  shape[axis] = options.length ? *options.length : round_up(length, *options.multiple);
  if (shape[axis] < length) {
    fail("PadTo cannot pad axis {} from {} to {}, and cuts nothing off. Raise its length.", axis, length, shape[axis]);
  }

  const double padding = options.value != 0 ? options.value : plan.pad_value();
  detail::check_fits("PadTo", plan.field(), {&padding, 1}, value.dtype());
  const auto earlier = plan.padded();
  if (shape[axis] > length) {
    const std::span<std::byte> padded = scratch.allocate(shape.elements() * size_of(value.dtype()));
    fill_elements(padded, value.dtype(), padding);
    std::size_t runs = 1;
    for (std::size_t outer = 0; outer < axis; ++outer) runs *= static_cast<std::size_t>(shape[outer]);
    for (std::size_t run = 0; run < runs; ++run) {
      const std::size_t run_bytes = value.data().size() / runs;
      copy_bytes(value.data().subspan(run * run_bytes, run_bytes), padded.data() + run * (padded.size() / runs));
    }
    plan.set(Value::array(value.dtype(), shape, padded));
  }
  if (axis == 0) plan.note_padding({earlier ? earlier->length_before : length, padding});
}

}  // namespace

void PadTo::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) pad_to(*plan, options_, context.scratch);
}

void PadTo::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.refuse_annotations(name(), "Give it to each field under a key of its own, or use Pad or PadToLargest.");
  if (options_.axis == 0) checker.note_change_of_length();
  for (detail::FieldType& field : checker.fields) {
    if (field.dtype) detail::check_fits(name(), field.name, {&options_.value, 1}, *field.dtype);
    field.channels.reset();
    field.is_scaled = !field.tensor_since.empty();
  }
}

PadToLargest::PadToLargest(int multiple) : BuiltIn("PadToLargest"), multiple_(multiple) {
  checked_number(name(), "multiple", multiple, {"from 1 to 4096", 1, 4096});
}

void PadToLargest::apply(TransformContext& context) const {
  for (detail::Plan* plan : context.plans) {
    if (!describes_objects(plan->annotation()) || plan->role() == Role::kMask) plan->pad_to_largest(multiple_);
  }
}

void PadToLargest::check_types(detail::TypeChecker& checker) const {
  checker.expect_images(name());
  if (checker.choice_depth > 0) fail<ArgumentError>("PadToLargest is for all rows of a batch, so it cannot be drawn.");
}

}  // namespace dlfeed::transforms
