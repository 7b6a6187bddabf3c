#include "loader/sample_processor.h"

#include <algorithm>

#include "core/fail.h"
#include "core/fields.h"
#include "core/stopwatch.h"
#include "dataset/reading.h"

namespace dlfeed::detail {
namespace {

using Stage = Activity::Stage;

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  }
}

std::exception_ptr too_many_rejected() {
  return std::make_exception_ptr(Error(fmt::format(
      "{} samples in a row were rejected with Skip. For so few, take a subset of the dataset.", kMostRejectedInARow)));
}

/// Whether an array made from the field is expected to vary in length.
bool varies(const Field& field) {
  if (field.kind == Kind::kArray) return !field.shape.empty() && field.shape[0] == kVaries;
  return field.kind != Kind::kImage;
}

}  // namespace

SampleProcessor::SampleProcessor(const PipelineConfig& config, WorkQueue& queue, Activity& activity,
                                 ByteCount set_aside)
    : config_(config),
      queue_(queue),
      activity_(activity),
      set_aside_(std::move(set_aside)),
      values_(config.dataset->schema().fields.size()),
      frames_(values_.size()),
      destinations_(values_.size()),
      runner_(config.program, config.limits, scratch_, log_) {
  for (const auto& [name, slot] : config.program.outputs) {
    const Field& field = config.dataset->schema().fields[config.program.slots[slot].position];
    const bool is_changed =
        config.map ||
        (config.program.slots[slot].has_steps && !config.reader.has_only_patch(config.program.slots[slot].position)) ||
        (config.batch_steps && config.batch_steps->label() == name);
    if (field.kind == Kind::kArray && !is_changed) plain_.push_back(made_.size());
    const bool may_vary =
        varies(field) || config.program.slots[slot].type.has_uneven_length || config.pad_values.contains(name);
    made_.push_back({name, &runner_.plan(slot), may_vary});
  }
  outputs_ = made_;
}

void SampleProcessor::make_row(const Task& task, std::size_t row, const IoContext& io, BatchStatus& status) {
  const Dataset& dataset = *config_.dataset;
  const auto named_error = [&](std::string_view advice = "") {
    activity_.enter(Stage::kReading);  // Naming the sample reads its key.
    return with_sample_context(dataset, task.pending->scheduled().rows[row].index, advice);
  };
  const bool takes_next = config_.on_error == OnError::kSkip;
  std::exception_ptr error;
  for (std::uint64_t bad = 0, rejected = 0; !error && !task.pending->is_cancelled();) {
    try {
      make(task, row, io, status);
      if (bad + rejected != 0) ++status.rows_replaced;
      return;
    } catch (const Skip&) {
      if (++rejected == kMostRejectedInARow) error = too_many_rejected();
      if (!error) task.pending->replace_with_random(row);
    } catch (const SampleError&) {
      if (config_.on_error == OnError::kRaise) {
        error = named_error(R"(Mend or remove it, or set on_error="skip".)");
      } else {
        const std::string& first = status.skipped.emplace(row, message_of(named_error())).first->second;
        const bool has_tried_all = ++bad == dataset.size() && takes_next && rejected == 0;
        if (has_tried_all || bad == kMostBadInARow) error = too_many_bad(bad, first);
        if (!error) takes_next ? task.pending->replace_with_next(row) : task.pending->replace_with_random(row);
      }
    } catch (...) {
      error = named_error();
    }
  }
  status.fail_at(row, std::move(error));
}

void SampleProcessor::make(const Task& task, std::size_t row, const IoContext& io, BatchStatus& status) {
  const ScheduledBatch& batch = task.pending->scheduled();
  const samplers::Row& drawn = batch.rows[row];
  scratch_.reset();
  activity_.enter(Stage::kReading, drawn.index);
  offer_destinations(task, row);
  {
    const Timed timed(io.stopwatch, Work::kReading);
    const ReadContext context = {.index = drawn.index,
                                 .wanted = config_.program.positions,
                                 .values = values_,
                                 .scratch = scratch_,
                                 .rooms = destinations_,
                                 .io = io,
                                 .epoch = batch.epoch(),
                                 .seed = batch.read_seed(row)};
    status.bytes_read += config_.reader.read(context, {batch.draw_key, drawn.place}, frames_);
  }
  if (config_.seek_table) config_.seek_table->attach_to(values_, config_.program.positions, scratch_);

  // A worker that was detached during a read must not go on into steps whose owner may be gone.
  activity_.enter(Stage::kTransforming);
  if (task.pending->is_cancelled()) return;
  if (!task.has_memory) queue_.expect_scratch(expected_scratch());
  log_.warnings.clear();
  runner_.run(values_, frames_, {batch.draw_key, drawn.place, drawn.index, io.stopwatch});
  for (const std::string& warning : log_.warnings) status.warnings.try_emplace(warning, row);
  if (config_.map) run_map(*task.pending, row, io.stopwatch);
  if (const std::optional<BatchSteps>& steps = config_.batch_steps) {
    if (Plan* const label = plan_of(steps->label())) steps->soften(*label, scratch_);
  }
  if (config_.ragged.has_indexes())
    config_.ragged.check_indexes([this](std::string_view name) { return plan_of(name); });
  activity_.enter(Stage::kWriting);
  write_outputs(task, row);
}

// An array that nothing changes on its way can be read straight into its row.
void SampleProcessor::offer_destinations(const Task& task, std::size_t row) {
  const Program& program = config_.program;
  for (const std::size_t i : plain_) {
    destinations_[program.slots[program.outputs[i].slot].position] =
        task.has_memory ? task.pending->columns()[i].destination(row) : std::span<std::byte>();
  }
}

// The bytes that have been read, plus the pixels of the images among them.
std::size_t SampleProcessor::expected_scratch() const {
  std::size_t bytes = scratch_.bytes_held();
  for (const std::size_t position : config_.program.positions) {
    if (values_[position].kind() != Kind::kImage || !image::is_image(values_[position].data())) continue;
    const image::Size size = image::Encoded(values_[position].data(), config_.limits).size();
    bytes += 3 * static_cast<std::size_t>(size.width) * static_cast<std::size_t>(size.height);
  }
  return bytes;
}

void SampleProcessor::run_map(PendingBatch& pending, std::size_t row, Stopwatch* watch) {
  sample_.clear();
  for (const Output& output : made_) sample_.set(output.name, output.plan->value());
  activity_.enter(Stage::kMapping);
  const samplers::Row& drawn = pending.scheduled().rows[row];
  Rng rng = pending.scheduled().rng(row, kMapDrawKey);
  MapContext context = {.sample = sample_,
                        .rng = rng,
                        .scratch = scratch_,
                        .index = drawn.index,
                        .is_valid = drawn.valid,
                        .stopwatch = watch};
  config_.map(context);
  if (config_.collate) pending.set_object(row, std::move(context.object));

  outputs_.clear();
  std::size_t next_plan = 0;
  for (const auto& [name, value] : sample_) {
    if (!config_.needs(field_of_view(name))) continue;
    // A field that keeps its name keeps what is known of it: that it is an image, or padded, or channels-last.
    if (const auto made = std::ranges::find(made_, name, &Output::name); made != made_.end()) {
      outputs_.push_back(*made);
      outputs_.back().plan->set(value);
    } else {
      check_field_name(name);
      if (next_plan == added_.size()) added_.emplace_back(config_.limits, scratch_, log_);
      outputs_.push_back({name, &added_[next_plan++], config_.expects_to_vary(name, value.shape().size())});
      const auto padding = config_.pad_values.find(name);
      outputs_.back().plan->set_pad_value(padding == config_.pad_values.end() ? 0 : padding->second);
      outputs_.back().plan->start(value);
    }
  }
}

Plan* SampleProcessor::plan_of(std::string_view output) const {
  const auto found = std::ranges::find(outputs_, output, &Output::name);
  return found == outputs_.end() ? nullptr : found->plan;
}

// Only the map's result shows which fields there are.
void SampleProcessor::check_named_fields_are_given() const {
  const auto check = [&](std::string_view option, const std::string& name) {
    if (sample_.find(name) == nullptr)
      fail<ArgumentError>("`{}` names '{}', but the map does not give it.", option, name);
  };
  for (const auto& [name, value] : config_.pad_values) check("pad_values", name);
  for (const auto& [name, joining] : config_.ragged.joinings()) check("ragged", name);
}

void SampleProcessor::write_outputs(const Task& task, std::size_t row) {
  if (!task.has_memory) {
    if (config_.map && !config_.collate) check_named_fields_are_given();
    std::vector<ExpectedShape> expected_shapes;
    for (const Output& output : outputs_) {
      const Form form = output.plan->form();
      // One sample of a field that varies says little about the others.
      const bool is_padded = output.expected_to_vary && !output.plan->is_image() && !output.plan->padded();
      expected_shapes.push_back(
          {std::string(output.name), form,
           is_padded || output.plan->size_multiple() != 0 || config_.ragged.joining_of(output.name) != nullptr});
    }
    if (!queue_.report_shapes(*task.pending, std::move(expected_shapes))) return;
  }
  const std::span<Column> columns = task.pending->columns();
  if (config_.map && !std::ranges::is_permutation(columns, outputs_, {}, &Column::name, &Output::name)) {
    fail("The map gave the fields {}, and for another sample {}. It must give the same for all.",
         quoted_list(outputs_, [](const Output& output) { return output.name; }),
         quoted_list(columns, [](const Column& column) { return column.name(); }));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Output& output = config_.map ? *std::ranges::find(outputs_, columns[i].name(), &Output::name) : outputs_[i];
    columns[i].write(row, *output.plan, output.expected_to_vary, task.has_memory, set_aside_);
  }
}

}  // namespace dlfeed::detail
