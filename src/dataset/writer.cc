#include "dlfeed/writer.h"

#include <unistd.h>

#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/roles.h"
#include "core/text.h"
#include "dataset/coercion.h"
#include "dataset/destination.h"
#include "dataset/format_list.h"
#include "dataset/open.h"
#include "dataset/reading.h"
#include "dlfeed/text_list.h"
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
    const bool has_become_float = is_integer_array(field) && value.dtype() == DType::kFloat64;
    fail<ArgumentError>("Its field '{}' is {}, and in the samples before it that is {}.{}", field.name, type_of(value),
                        type_of(field),
                        has_become_float ? " For a field of floats, make the first sample's a float." : "");
  }
  if (value.kind() == Kind::kText && !is_utf8(value.as_text())) {
    fail<ArgumentError>("Its text '{}' is not UTF-8. Write it as bytes.", field.name);
  }
  if (value.kind() == Kind::kTextList) items_of_text_list(value.as_text());
  if (value.kind() == Kind::kImage) static_cast<void>(image::Encoded(value.data(), limits));
}

/// The dataset that a writer is to extend, or null if there is none.
DatasetPtr dataset_to_extend(const std::filesystem::path& path, const WriterOptions& options) {
  if (options.append && options.overwrite) fail<ArgumentError>("A writer can append or overwrite, but not both.");
  format_for_destination(path);
  if (!options.append || !io::local_files()->stat(path).exists()) return nullptr;
  const Opened opened = open_to_inspect({path}, {.limits = options.limits});
  if (opened.parts[0].dataset->traits().shard || !is_our_dataset(io::local_files(), path))
    fail<ArgumentError>(
        "{} is in shards, or was not written by dlfeed. Convert it to one dataset first, or write another beside it.",
        path.string());
  const std::vector<std::string>& classes = opened.dataset->schema().classes;
  if (!options.classes.empty() && std::ranges::mismatch(classes, options.classes).in1 != classes.end())
    fail<ArgumentError>(
        "`classes` must start with the {} classes that {} has, or its labels would change their meaning.",
        classes.size(), path.string());
  return opened.parts[0].dataset;
}

}  // namespace

struct Writer::State {
  State(const std::filesystem::path& to, WriterOptions given)
      : name(to),
        options(std::move(given)),
        extended(dataset_to_extend(to, options)),
        schema{.classes = options.classes} {
    options.overwrite = options.overwrite || extended;
    destination = std::make_unique<Destination>(to, options);
    path = std::filesystem::absolute(to);
    if (!extended) return;
    schema.fields = with_roles(extended->schema(), options.roles).fields;
    if (schema.classes.empty()) schema.classes = extended->schema().classes;
    copy_samples(*extended);
  }

  /// Sets `values`, and returns the fields that they fit. Those differ from the schema's where one has held only empty
  /// lists so far.
  std::vector<Field> take_values(const Sample& sample) {
    std::vector<Field> fields =
        written == 0 ? with_roles({fields_of(sample, options.limits)}, options.roles).fields : schema.fields;
    values.clear();
    scratch.reset();
    for (Field& field : fields) {
      const Value* value = sample.find(field.name);
      if (value == nullptr || sample.size() != fields.size()) {
        fail<ArgumentError>("It has the fields {}, and the samples before it have {}.",
                            quoted_list(sample, [](const Sample::Entry& entry) { return entry.name; }),
                            quoted_list(fields, [](const Field& each) { return each.name; }));
      }
      if (is_untyped(field) && is_list(*value) && !same_type(field, field_of("", *value))) {
        const Annotation annotation = field.annotation;
        field = field_of(field.name, *value);
        field.annotation = annotation;
      }
      check_value(field, values.emplace_back(coerced(*value, field, scratch)), options.limits);
    }
    if (std::ranges::any_of(fields, describes_objects, &Field::annotation))
      check_box_counts(with_roles({fields}, {}), values);
    return fields;
  }

  std::span<std::byte> pack(std::span<Value> of_sample, std::optional<std::string_view> key, Scratch& memory) const {
    for (Value& value : of_sample) {
      const bool is_indexed = options.seek_index && value.kind() == Kind::kImage;
      detail::SeekAids{is_indexed ? image::jpeg::survey(value.data(), memory).seek_index : Bytes()}.attach_to(value,
                                                                                                              memory);
    }
    return destination->writer().pack(of_sample, key, memory);
  }

  void append(std::span<std::byte> packed, std::span<const Value> of_sample) {
    destination->writer().append(packed);
    for (std::size_t i = 0; i < of_sample.size(); ++i) widen(schema.fields[i], of_sample[i].shape());
    ++written;
  }

  /// `from` has the schema's fields, in its order.
  void copy_samples(const Dataset& from) {
    const std::vector<std::size_t> fields = all_fields(schema);
    std::vector<Value> copied(fields.size());
    Scratch memory;
    for (std::uint64_t index = 0; index < from.size(); ++index, memory.reset()) {
      try {
        read_checked(from, {index, fields, copied, memory});
      } catch (const Error&) {
        std::rethrow_exception(with_sample_context(from, index));
      }
      for (const std::size_t field : fields) copied[field] = coerced(copied[field], schema.fields[field], memory);
      append(destination->writer().pack(copied, from.key(index), memory), copied);
      if (options.progress) options.progress({index + 1, from.size()});
    }
  }

  /// Writes the samples so far again, as those fields.
  void retype(std::vector<Field> fields) {
    const std::unique_ptr<Destination> earlier =
        std::exchange(destination, std::make_unique<Destination>(path, options));
    const std::filesystem::path finished = earlier->finish(schema);
    schema.fields = std::move(fields);
    written = 0;
    copy_samples(*open_to_inspect({finished}, {.limits = options.limits}).parts[0].dataset);
  }

  /// The path as it was given, for messages.
  std::string name;
  std::filesystem::path path;
  WriterOptions options;
  /// The dataset that is appended to, or null.
  DatasetPtr extended;
  Schema schema;
  std::unique_ptr<Destination> destination;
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
  const auto naming_sample = [&](const auto& check) {
    try {
      return check();
    } catch (const SampleError& error) {
      fail<SampleError>("{}, sample {}: {}", state.name, state.written, error.what());
    } catch (const ArgumentError& error) {
      fail<ArgumentError>("{}, sample {}: {}", state.name, state.written, error.what());
    }
  };
  const auto closing_on_error = [&](const auto& change) {
    try {
      change();
    } catch (...) {
      state_.reset();
      throw;
    }
  };
  const std::vector<Field> fields = naming_sample([&] { return state.take_values(sample); });
  if (state.written == 0) state.schema.fields = fields;
  if (fields != state.schema.fields) closing_on_error([&] { state.retype(fields); });
  const std::span<std::byte> packed = naming_sample([&] { return state.pack(state.values, key, state.scratch); });
  closing_on_error([&] { state.append(packed, state.values); });
}

void Writer::commit() {
  open_state();
  const std::unique_ptr<State> state = std::move(state_);
  if (state->written == 0) state->schema.fields.clear();
  state->destination->finish(state->schema);
  if (state->extended && open_to_inspect({state->path}, {.limits = state->options.limits}).dataset->fingerprint() !=
                             state->extended->fingerprint())
    fail_io(ESTALE, "{} has been changed since this writer began to append to it, and is left as it is.", state->name);
  state->destination->publish();
}

}  // namespace dlfeed
