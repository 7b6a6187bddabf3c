#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "dlfeed/transforms.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {

PadTo::PadTo(const PadToOptions& options) : options_(options) {
  if (options.length.has_value() == options.multiple.has_value()) {
    fail<ArgumentError>("PadTo needs either a length or a multiple.");
  }
  if (options.length.value_or(1) < 1 || options.multiple.value_or(1) < 1) {
    fail<ArgumentError>("PadTo needs a length or a multiple of at least 1.");
  }
}

void PadTo::apply(TransformContext& context) const {
  const Value value = context.value();
  const auto rank = static_cast<int>(value.shape().size());
  if (value.kind() != Kind::kArray || options_.axis >= rank || options_.axis < -rank) {
    fail<ArgumentError>("PadTo needs an array with an axis {}, but got {}.", options_.axis, type_of(value));
  }
  const auto axis = static_cast<std::size_t>((options_.axis + rank) % rank);
  const std::int64_t length = value.shape()[axis];
  Shape shape = value.shape();
  shape[axis] = options_.length ? *options_.length : round_up(length, *options_.multiple);
  if (shape[axis] < length) {
    fail("PadTo cannot pad axis {} from {} to {}, and cuts nothing off. Raise its length.", axis, length, shape[axis]);
  }

  const auto earlier = context.plan.padded();
  if (shape[axis] > length) {
    const std::span<std::byte> padded = context.scratch.allocate(shape.elements() * size_of(value.dtype()));
    fill_elements(padded, value.dtype(), options_.value);
    std::size_t runs = 1;
    for (std::size_t outer = 0; outer < axis; ++outer) runs *= static_cast<std::size_t>(shape[outer]);
    for (std::size_t run = 0; run < runs; ++run) {
      const std::size_t run_bytes = value.data().size() / runs;
      copy_bytes(value.data().subspan(run * run_bytes, run_bytes), padded.data() + run * (padded.size() / runs));
    }
    context.set(Value::array(value.dtype(), shape, padded));
  }
  if (axis == 0) context.plan.note_padding({earlier ? earlier->length_before : length, options_.value});
}

}  // namespace dlfeed::transforms
