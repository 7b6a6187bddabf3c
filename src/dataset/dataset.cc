#include "dlfeed/dataset.h"

#include <algorithm>

#include "core/fail.h"
#include "core/fields.h"
#include "core/heartbeat.h"
#include "core/index.h"
#include "core/limit_checks.h"
#include "dataset/field_reading.h"
#include "dataset/reading.h"
#include "formats/format.h"
#include "transforms/plan.h"

namespace dlfeed {

std::string Dataset::key(std::uint64_t index) const {
  check_index(index, size());
  return std::to_string(index);
}

std::string Dataset::describe(std::uint64_t index) const { return formats::describe_sample("", index, key(index)); }

void Dataset::read_box(std::size_t field, const Box& /*box*/, std::span<std::byte> /*into*/,
                       ReadContext& /*context*/) const {
  fail("The dataset says that it has boxes of '{}', and does not implement read_box.", schema().fields[field].name);
}

std::span<const Value> Dataset::read_frames(std::size_t field, ReadContext& /*context*/) const {
  fail("The dataset says that '{}' has frames of images, and does not implement read_frames.",
       schema().fields[field].name);
}

Sample Dataset::at(std::uint64_t index, Scratch& scratch) const try {
  const std::vector<Field>& fields = schema().fields;
  std::vector<Value> values(fields.size());
  read_checked(*this, {index, all_fields(schema()), values, scratch});
  const Limits decode_limits = limits();
  detail::StepLog log;
  Sample sample;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    detail::Plan plan(decode_limits, scratch, log, fields[i].name, {.follows_exif = fields[i].follows_exif});
    plan.start(values[i]);
    sample.set(fields[i].name, plan.value());
  }
  return sample;
} catch (const std::exception&) {
  std::rethrow_exception(with_sample_context(*this, index));
}

Tensor Dataset::column(std::string_view name) const {
  const std::size_t position = schema().position_of(name);
  const Field& field = schema().fields[position];
  if (field.kind != Kind::kArray || std::ranges::count(field.shape, kVaries) != 0) {
    fail<ArgumentError>("The field '{}' is {}, so it makes no column. Read it sample by sample.", name, type_of(field));
  }
  try {
    check_sample_bytes(field.shape.elements() * size_of(field.dtype), limits());
  } catch (const SampleError& error) {
    fail<SampleError>("Each '{}' is {}. {}", name, type_of(field), error.what());
  }
  Shape shape = {static_cast<std::int64_t>(size())};
  for (const std::int64_t length : field.shape) shape.push_back(length);
  const auto bytes =
      std::make_shared<std::vector<std::byte>>(std::max<std::size_t>(shape.elements() * size_of(field.dtype), 1));
  for_each_value(*this, position, [&](std::uint64_t index, const Value& value) {
    copy_bytes(value.data(), bytes->data() + index * value.data().size());
  });
  return {{bytes, bytes->data()}, field.dtype, shape};
}

std::vector<std::string> Dataset::string_column(std::string_view name) const {
  const std::size_t position = schema().position_of(name);
  const Field& field = schema().fields[position];
  if (field.kind == Kind::kArray || field.kind == Kind::kImage) {
    fail<ArgumentError>("The field '{}' is {}, not text or bytes.", name, type_of(field));
  }
  std::vector<std::string> strings;
  for_each_value(*this, position,
                 [&](std::uint64_t /*index*/, const Value& value) { strings.emplace_back(value.as_text()); });
  return strings;
}

std::vector<std::uint64_t> Dataset::lengths(std::string_view name, const std::function<void()>& while_working) const {
  const std::size_t position = schema().position_of(name);
  const Field& field = schema().fields[position];
  if (field.kind == Kind::kImage || (field.kind == Kind::kArray && field.shape.empty()))
    fail<ArgumentError>("The field '{}' is {}, which has no length.", name, type_of(field));
  const bool is_fixed = field.kind == Kind::kArray && field.shape[0] != kVaries;
  std::vector<std::uint64_t> lengths(size(), is_fixed ? field.shape[0] : 0);
  if (is_fixed) return lengths;
  Scratch scratch;
  Heartbeat heartbeat(while_working);
  for (std::uint64_t index = 0; index < lengths.size(); ++index, scratch.reset(), heartbeat.poll()) {
    try {
      ReadContext context = {index, {}, {}, scratch};
      const std::optional<Shape> shape = known_shape(*this, position, context);
      lengths[index] = shape ? (*shape)[0] : length_of(read_field(*this, position, index, context)).value();
    } catch (const std::exception&) {
      std::rethrow_exception(with_sample_context(*this, index));
    }
  }
  return lengths;
}

}  // namespace dlfeed
