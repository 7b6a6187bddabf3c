#include "dataset/field_reading.h"

#include "core/boxes.h"
#include "core/fail.h"
#include "core/fields.h"
#include "dataset/reading.h"

namespace dlfeed {
namespace {

/// `field` must outlive it.
ReadContext context_for_field(const Dataset& dataset, const std::size_t& field, ReadContext context) {
  context.wanted = {&field, 1};
  context.values = context.scratch.allocate<Value>(dataset.schema().fields.size());
  return context;
}

/// Calls `visit` with each origin of the box, and the part of the box that it has, in its own indices.
template <typename Visit>
void for_each_origin(const Dataset& dataset, std::size_t field, Box box, const Visit& visit) {
  if (std::ranges::count(box.size, 0) != 0) return;
  for (std::uint64_t index = box.start[0], end = index + box.size[0]; index < end; index += box.size[0]) {
    FieldOrigin origin = dataset.origin_of_field(field, index, end - index);
    const bool has_boxes = origin.dataset->traits_of(origin.field).has_boxes;
    box.start[0] = static_cast<std::int64_t>(origin.index);
    box.size[0] = has_boxes ? static_cast<std::int64_t>(origin.samples) : 1;
    visit(origin, has_boxes, box);
  }
}

void copy_from_whole_value(const FieldOrigin& origin, const Box& box, std::span<std::byte> into, ReadContext& context) {
  const Value value = read_field(*origin.dataset, origin.field, origin.index, context);
  for (std::size_t axis = 0; axis < box.size.size(); ++axis) {
    if (!fits(box.start[axis], box.size[axis], value.shape()[axis]))
      fail<SampleError>("An array has the shape {}, and was larger when it was first read.", to_string(value.shape()));
  }
  copy_box(value.data(), value.shape(), box, size_of(value.dtype()), into);
}

}  // namespace

FieldTraits traits_at(const Dataset& dataset, std::size_t field, std::uint64_t index) {
  const FieldOrigin origin = dataset.origin_of_field(field, index, 1);
  return origin.dataset->traits_of(origin.field);
}

std::optional<Shape> known_shape(const Dataset& dataset, std::size_t field, ReadContext& context) {
  const FieldOrigin origin = dataset.origin_of_field(field, context.index, 1);
  const Field& stored = origin.dataset->schema().fields[origin.field];
  if (stored.kind != Kind::kArray) return std::nullopt;
  if (!has_varying_axis(stored.shape)) return stored.shape;
  ReadContext inner = context_at(origin.index, context);
  return origin.dataset->shape_of(origin.field, inner);
}

Value read_field(const Dataset& dataset, std::size_t field, std::uint64_t index, ReadContext& context) {
  const ReadContext inner = context_for_field(dataset, field, context_at(index, context));
  context.bytes_read = read_checked(dataset, inner);
  return inner.values[field];
}

void read_box_of(const Dataset& dataset, std::size_t field, const Box& box, std::span<std::byte> into,
                 ReadContext& context) {
  const std::size_t sample_bytes = into.empty() ? 0 : into.size() / box.size[0];
  for_each_origin(dataset, field, box, [&](const FieldOrigin& origin, bool has_boxes, const Box& part) {
    const std::span<std::byte> to = into.first(part.size[0] * sample_bytes);
    into = into.subspan(to.size());
    if (!has_boxes) return copy_from_whole_value(origin, box_in_sample(part), to, context);
    ReadContext inner = context_at(origin.index, context);
    origin.dataset->read_box(origin.field, part, to, inner);
    context.bytes_read = inner.bytes_read;
  });
}

void locate_box_of(const Dataset& dataset, std::size_t field, const Box& box, ReadContext& context,
                   ReadRequests& requests) {
  for_each_origin(dataset, field, box, [&](const FieldOrigin& origin, bool has_boxes, const Box& part) {
    ReadContext inner = context_at(origin.index, context);
    if (has_boxes) return origin.dataset->locate_box(origin.field, part, inner, requests);
    locate_if_possible(*origin.dataset, context_for_field(*origin.dataset, origin.field, inner), requests);
  });
}

}  // namespace dlfeed
