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

/// Whether an array made from it is expected to vary in length.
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
      destinations_(values_.size()),
      runner_(config.program, config.limits, scratch_) {
  for (const auto& [name, slot] : config.program.outputs) {
    const Field& field = config.dataset->schema().fields[config.program.slots[slot].position];
    const bool is_changed = config.map || config.program.slots[slot].has_steps ||
                            (config.batch_steps && config.batch_steps->label() == name);
    if (field.kind == Kind::kArray && !is_changed) plain_.push_back(made_.size());
    made_.push_back({name, &runner_.plan(slot), varies(field)});
  }
  outputs_ = made_;
}

void SampleProcessor::make_row(const Task& task, std::size_t row, BatchStatus& status) {
  const Dataset& dataset = *config_.dataset;
  samplers::Row& drawn = task.pending->rows[row];
  for (std::uint64_t bad = 1; !task.pending->cancelled; ++bad) {
    try {
      return make(task, row, status);
    } catch (const SampleError&) {
      enter(Stage::kReading);  // Naming the sample reads its key.
      if (config_.on_error == OnError::kRaise) {
        return status.fail_at(
            row, with_sample_context(dataset, drawn.index, R"(Mend or remove it, or set on_error="skip".)"));
      }
      const std::string& first =
          status.skipped.emplace(row, message_of(with_sample_context(dataset, drawn.index))).first->second;
      if (bad == std::min(kMostBadInARow, dataset.size())) return status.fail_at(row, too_many_bad(bad, first));
      drawn = {.index = (drawn.index + 1) % dataset.size(), .place = drawn.place, .valid = false};
    } catch (...) {
      enter(Stage::kReading);
      return status.fail_at(row, with_sample_context(dataset, drawn.index));
    }
  }
}

void SampleProcessor::make(const Task& task, std::size_t row, BatchStatus& status) {
  PendingBatch& pending = *task.pending;
  const samplers::Row& drawn = pending.rows[row];
  scratch_.reset();
  activity_.index.store(drawn.index, std::memory_order_relaxed);
  enter(Stage::kReading);
  offer_destinations(task, row);
  {
    const Timed timed(Work::kReading);
    status.bytes_read +=
        read_checked(*config_.dataset, drawn.index, config_.program.positions, values_, scratch_, destinations_);
  }

  // A worker that was left behind in a read must not go on into steps whose owner may be gone.
  enter(Stage::kTransforming);
  if (pending.cancelled) return;
  if (!task.has_memory) queue_.expect_scratch(expected_scratch());
  runner_.run(values_, {pending.draw_key, drawn.place, drawn.index});
  for (const std::string& warning : runner_.warnings()) status.warnings.try_emplace(warning, row);
  if (config_.map) run_map(pending, row);
  if (const std::optional<BatchSteps>& steps = config_.batch_steps) {
    const auto label = std::ranges::find(outputs_, steps->label(), &Output::name);
    if (label != outputs_.end()) steps->soften(*label->plan, scratch_);
  }
  enter(Stage::kWriting);
  write_outputs(task, row);
}

// An array that nothing changes on its way can be read straight into its row.
void SampleProcessor::offer_destinations(const Task& task, std::size_t row) {
  const Program& program = config_.program;
  for (const std::size_t i : plain_) {
    destinations_[program.slots[program.outputs[i].slot].position] =
        task.has_memory ? task.pending->columns[i].destination(row) : std::span<std::byte>();
  }
}

// What has been read, and the pixels of its images.
std::size_t SampleProcessor::expected_scratch() const {
  std::size_t bytes = scratch_.bytes_held();
  for (const std::size_t position : config_.program.positions) {
    if (values_[position].kind() != Kind::kImage || !image::is_image(values_[position].data())) continue;
    const image::Size size = image::Encoded(values_[position].data(), config_.limits).size();
    bytes += 3 * static_cast<std::size_t>(size.width) * static_cast<std::size_t>(size.height);
  }
  return bytes;
}

void SampleProcessor::run_map(PendingBatch& pending, std::size_t row) {
  sample_.clear();
  for (const Output& output : made_) sample_.set(output.name, output.plan->value());
  enter(Stage::kMapping);
  const samplers::Row& drawn = pending.rows[row];
  Rng rng{pending.draw_key, drawn.place, kMapDrawKey};
  MapContext context = {sample_, rng, scratch_, drawn.index, drawn.valid};
  config_.map(context);
  if (config_.collate) pending.objects[row] = std::move(context.object);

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
      if (next_plan == added_.size()) added_.emplace_back(config_.limits, scratch_);
      outputs_.push_back({name, &added_[next_plan++], false});
      outputs_.back().plan->start(value);
    }
  }
}

void SampleProcessor::write_outputs(const Task& task, std::size_t row) {
  if (!task.has_memory) {
    std::vector<ExpectedShape> expected_shapes;
    for (const Output& output : outputs_) {
      const Form form = output.plan->form();
      // One sample of a field that varies says little about the others.
      expected_shapes.push_back({std::string(output.name), form,
                                 output.expected_to_vary && !output.plan->is_image() && !output.plan->padded()});
    }
    if (!queue_.report_shapes(*task.pending, std::move(expected_shapes))) return;
  }
  std::vector<Column>& columns = task.pending->columns;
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
