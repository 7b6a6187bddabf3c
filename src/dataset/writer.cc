#include "dlfeed/writer.h"

#include <unistd.h>

#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "dataset/destination.h"
#include "image/decode.h"
#include "image/jpeg/decoder.h"

namespace dlfeed {
namespace {

std::vector<Field> fields_of(const Sample& sample, const Limits& limits) {
  if (sample.size() == 0) fail<ArgumentError>("It has no fields.");
  if (sample.size() > limits.fields) {
    fail<ArgumentError>("It has {} fields, {}", sample.size(), over_limit("fields", limits.fields));
  }
  std::vector<Field> fields;
  for (const auto& [name, value] : sample) {
    check_field_name(name);
    fields.push_back(field_of(name, value));
  }
  return fields;
}

void check_value(const Field& field, const Value& value, const Limits& limits) {
  if (!same_type(field, field_of("", value))) {
    fail<ArgumentError>("Its field '{}' is {}, and in the samples before it that is {}.", field.name, type_of(value),
                        type_of(field));
  }
  if (value.kind() == Kind::kText && !is_utf8(value.as_text())) {
    fail<ArgumentError>("Its text '{}' is not UTF-8. Write it as bytes.", field.name);
  }
  if (value.kind() == Kind::kImage) static_cast<void>(image::Encoded(value.data(), limits));
}

}  // namespace

struct Writer::State {
  State(const std::filesystem::path& to, const WriterOptions& options)
      : path(to),
        limits(options.limits),
        adds_seek_index(options.seek_index),
        schema{.classes = options.classes},
        destination(to, options) {}

  /// Changes nothing but `values` and `scratch`.
  std::span<std::byte> pack(const Sample& sample, const std::vector<Field>& fields,
                            std::optional<std::string_view> key) {
    values.clear();
    for (const Field& field : fields) {
      const Value* value = sample.find(field.name);
      if (value == nullptr || sample.size() != fields.size()) {
        fail<ArgumentError>("It has the fields {}, and the samples before it have {}.",
                            quoted_list(sample, [](const Sample::Entry& entry) { return entry.name; }),
                            quoted_list(fields, [](const Field& each) { return each.name; }));
      }
      check_value(field, *value, limits);
      values.push_back(*value);
    }
    scratch.reset();
    for (Value& value : values) {
      const bool is_indexed = adds_seek_index && value.kind() == Kind::kImage;
      detail::SeekAids{is_indexed ? image::jpeg::survey(value.data(), scratch).seek_index : Bytes()}.attach_to(value,
                                                                                                               scratch);
    }
    return destination.writer().pack(values, key, scratch);
  }

  std::string path;
  Limits limits;
  bool adds_seek_index;
  Schema schema;
  Destination destination;
  std::uint64_t written = 0;
  std::vector<Value> values;
  Scratch scratch;
  pid_t maker = getpid();
};

Writer::Writer(const std::filesystem::path& path, const WriterOptions& options)
    : state_(std::make_unique<State>(path, options)) {}

Writer::~Writer() {
  // Closing the files in a forked child would flush the parent's buffers a second time.
  if (state_ && state_->maker != getpid()) static_cast<void>(state_.release());
}

Writer::Writer(Writer&&) noexcept = default;

Writer& Writer::operator=(Writer&& other) noexcept {
  Writer taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

Writer::State& Writer::open_state() {
  if (!state_) fail("The writer is closed: it has finished, or an earlier write failed.");
  if (state_->maker != getpid()) {
    fail("A writer cannot be used in a forked child. Give each process a writer and a file of its own.");
  }
  return *state_;
}

void Writer::write(const Sample& sample, std::optional<std::string_view> key) {
  State& state = open_state();
  std::vector<Field>& fields = state.schema.fields;
  std::span<std::byte> packed;
  try {
    if (state.written == 0) fields = fields_of(sample, state.limits);
    packed = state.pack(sample, fields, key);
  } catch (const SampleError& error) {
    fail<SampleError>("{}, sample {}: {}", state.path, state.written, error.what());
  } catch (const ArgumentError& error) {
    fail<ArgumentError>("{}, sample {}: {}", state.path, state.written, error.what());
  }

  try {
    state.destination.writer().append(packed);
  } catch (...) {
    state_.reset();
    throw;
  }
  for (std::size_t i = 0; i < fields.size(); ++i) widen(fields[i], state.values[i].shape());
  ++state.written;
}

void Writer::commit() {
  open_state();
  const std::unique_ptr<State> state = std::move(state_);
  if (state->written == 0) state->schema.fields.clear();
  state->destination.publish(state->schema);
}

}  // namespace dlfeed
