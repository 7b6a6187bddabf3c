#include "loader/sample_reader.h"

#include <algorithm>
#include <utility>

#include "core/boxes.h"
#include "core/index.h"
#include "core/limit_checks.h"
#include "dataset/field_reading.h"
#include "dataset/reading.h"
#include "dlfeed/transforms/arrays.h"

namespace dlfeed::detail {
namespace {

void stop_wanting(std::size_t field, ReadContext& context) {
  const std::span<std::size_t> others = context.scratch.allocate<std::size_t>(context.wanted.size());
  context.wanted = std::span(others.begin(), std::ranges::remove_copy(context.wanted, others.begin(), field).out);
}

bool is_window_of_images(const FieldTraits& traits) { return traits.frame && traits.frame->kind == Kind::kImage; }

}  // namespace

Schema schema_of_frames(const Dataset& dataset) {
  Schema schema = dataset.schema();
  for (std::size_t position = 0; position < schema.fields.size(); ++position) {
    Field& field = schema.fields[position];
    const std::optional<Field> frame = traits_at(dataset, position, 0).frame;
    if (frame)
      field = {field.name, frame->kind, frame->dtype,
               frame->kind == Kind::kArray ? without_first_axis(field.shape) : Shape(), field.annotation};
  }
  return schema;
}

SampleReader::SampleReader(const Dataset& dataset, const Program& program) : dataset_(dataset) {
  for (const std::size_t field : program.positions) {
    if (is_window_of_images(traits_at(dataset, field, 0))) windows_of_images_.push_back(field);
  }
  std::set<std::size_t> have_had_steps;
  const auto is_as_stored = [&](std::size_t slot) {
    return slot < program.positions.size() && !have_had_steps.contains(slot);
  };
  for (const Program::Stage& stage : program.stages) {
    for (const std::size_t slot : stage.trunk.slots) only_patched_.erase(program.slots[slot].position);
    if (std::ranges::all_of(stage.trunk.slots, is_as_stored)) add_if_first_patch(stage, program);
    have_had_steps.insert(stage.trunk.slots.begin(), stage.trunk.slots.end());
    for (const std::size_t slot : stage.trunk.followers) only_patched_.erase(program.slots[slot].position);
    have_had_steps.insert(stage.trunk.followers.begin(), stage.trunk.followers.end());
  }
}

void SampleReader::add_if_first_patch(const Program::Stage& stage, const Program& program) try {
  const Program::Run& run = stage.trunk;
  FirstPatch patch = {run.steps.empty() ? nullptr : run.steps[0].transform().structure().patch, {}, run.draw_key};
  if (patch.step == nullptr) return;
  for (const std::size_t slot : run.slots) {
    const Field& field = dataset_.schema().fields[program.positions[slot]];
    if (field.kind != Kind::kArray) return;
    patch.step->lengths_in(field.shape, field.name);
    patch.fields.push_back(program.positions[slot]);
  }
  if (run.steps.size() == 1 && stage.views.empty()) only_patched_.insert(patch.fields.begin(), patch.fields.end());
  patches_.push_back(std::move(patch));
} catch (const SampleError& error) {
  throw ArgumentError(error.what());
}

std::span<const Box> SampleReader::boxes_of(const FirstPatch& patch, ReadContext& context, Draws draws) const {
  const std::uint64_t draw = Rng{draws.key, draws.place, patch.draw_key}.next();
  const std::span<Box> boxes = context.scratch.allocate<Box>(patch.fields.size());
  Shape of_first;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const std::size_t field = patch.fields[i];
    const std::optional<Shape> shape =
        traits_at(dataset_, field, context.index).has_boxes ? known_shape(dataset_, field, context) : std::nullopt;
    if (!shape) return {};
    const Shape lengths = patch.step->lengths_in(*shape, dataset_.schema().fields[field].name);
    if (i == 0) of_first = lengths;
    // The step reports it.
    if (lengths != of_first) return {};
    boxes[i] = box_of_samples(context.index, 1, patch.step->box_in(*shape, draw));
  }
  return boxes;
}

std::uint64_t SampleReader::read(ReadContext context, Draws draws, std::span<std::span<const Value>> frames) const {
  if (patches_.empty() && windows_of_images_.empty()) return read_checked(dataset_, context);
  check_index(context.index, dataset_.size());
  for (const FirstPatch& patch : patches_) {
    for (std::size_t i = 0; const Box& box : boxes_of(patch, context, draws)) {
      const std::size_t field = patch.fields[i++];
      const DType dtype = dataset_.schema().fields[field].dtype;
      const std::uint64_t bytes = product(box.size, size_of(dtype));
      check_sample_bytes(bytes, dataset_.limits());
      const std::span<std::byte> elements = context.room_for(field, bytes);
      read_box_of(dataset_, field, box, elements, context);
      context.values[field] = Value::array(dtype, without_first_axis(box.size), elements);
      stop_wanting(field, context);
    }
  }
  for (const std::size_t field : windows_of_images_) {
    frames[field] = {};
    const FieldOrigin origin = dataset_.origin_of_field(field, context.index, 1);
    if (!is_window_of_images(origin.dataset->traits_of(origin.field))) continue;
    ReadContext inner = context_at(origin.index, context);
    frames[field] = origin.dataset->read_frames(origin.field, inner);
    context.bytes_read = inner.bytes_read;
    context.values[field] = {};
    stop_wanting(field, context);
  }
  if (context.wanted.empty()) return context.bytes_read;
  // A dataset may set the fields that are not wanted too.
  const std::span<Value> values = std::exchange(context.values, context.scratch.allocate<Value>(context.values.size()));
  const std::uint64_t bytes_read = read_checked(dataset_, context);
  for (const std::size_t field : context.wanted) values[field] = context.values[field];
  return bytes_read;
}

void SampleReader::locate(ReadContext context, Draws draws, ReadRequests& requests) const try {
  if (context.index >= dataset_.size()) return;
  for (const FirstPatch& patch : patches_) {
    for (std::size_t i = 0; const Box& box : boxes_of(patch, context, draws)) {
      locate_box_of(dataset_, patch.fields[i], box, context, requests);
      stop_wanting(patch.fields[i++], context);
    }
  }
  if (patches_.empty() || !context.wanted.empty()) dataset_.locate(context, requests);
} catch (...) {
  // The requests that were added before the error are still of use.
}

}  // namespace dlfeed::detail
