#include "loader/sample_maker.h"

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

SampleMaker::SampleMaker(const Recipe& recipe, WorkQueue& queue, Activity& activity, ByteCount set_aside)
    : recipe_(recipe),
      queue_(queue),
      activity_(activity),
      set_aside_(std::move(set_aside)),
      values_(recipe.dataset->schema().fields.size()),
      rooms_(values_.size()),
      runner_(recipe.program, recipe.limits, scratch_) {
  for (const auto& [name, slot] : recipe.program.outputs) {
    const Field& field = recipe.dataset->schema().fields[recipe.program.slots[slot].position];
    const bool is_changed = recipe.map || recipe.program.slots[slot].has_steps ||
                            (recipe.batch_steps && recipe.batch_steps->label() == name);
    if (field.kind == Kind::kArray && !is_changed) plain_.push_back(made_.size());
    made_.push_back({name, &runner_.plan(slot), varies(field)});
  }
  outputs_ = made_;
}

void SampleMaker::make_row(const Claim& claim, std::size_t row, Tally& tally) {
  const Dataset& dataset = *recipe_.dataset;
  samplers::Row& drawn = claim.draft->rows[row];
  for (std::uint64_t bad = 1; !claim.draft->cancelled; ++bad) {
    try {
      return make(claim, row, tally);
    } catch (const SampleError&) {
      enter(Stage::kReading);  // Naming the sample reads its key.
      if (recipe_.on_error == OnError::kRaise) {
        return tally.fail_at(row, blame_sample(dataset, drawn.index, R"(Mend or remove it, or set on_error="skip".)"));
      }
      const std::string& first =
          tally.skipped.emplace(row, message_of(blame_sample(dataset, drawn.index))).first->second;
      if (bad == std::min(kMostBadInARow, dataset.size())) return tally.fail_at(row, too_many_bad(bad, first));
      drawn = {.index = (drawn.index + 1) % dataset.size(), .place = drawn.place, .valid = false};
    } catch (...) {
      enter(Stage::kReading);
      return tally.fail_at(row, blame_sample(dataset, drawn.index));
    }
  }
}

void SampleMaker::make(const Claim& claim, std::size_t row, Tally& tally) {
  Draft& draft = *claim.draft;
  const samplers::Row& drawn = draft.rows[row];
  scratch_.reset();
  activity_.index.store(drawn.index, std::memory_order_relaxed);
  enter(Stage::kReading);
  offer_rooms(claim, row);
  {
    const Timed timed(Work::kReading);
    tally.bytes_read +=
        read_checked(*recipe_.dataset, drawn.index, recipe_.program.positions, values_, scratch_, rooms_);
  }

  // A worker that was left behind in a read must not go on into steps whose owner may be gone.
  enter(Stage::kTransforming);
  if (draft.cancelled) return;
  if (!claim.has_memory) queue_.expect_scratch(expected_scratch());
  runner_.run(values_, {draft.draw_key, drawn.place, drawn.index});
  for (const std::string& warning : runner_.warnings()) tally.warnings.try_emplace(warning, row);
  if (recipe_.map) run_map(draft, row);
  if (const std::optional<BatchSteps>& steps = recipe_.batch_steps) {
    const auto label = std::ranges::find(outputs_, steps->label(), &Output::name);
    if (label != outputs_.end()) steps->soften(*label->plan, scratch_);
  }
  enter(Stage::kWriting);
  write_outputs(claim, row);
}

// An array that nothing changes on its way can be read straight into its row.
void SampleMaker::offer_rooms(const Claim& claim, std::size_t row) {
  const Program& program = recipe_.program;
  for (const std::size_t i : plain_) {
    rooms_[program.slots[program.outputs[i].slot].position] =
        claim.has_memory ? claim.draft->columns[i].room(row) : std::span<std::byte>();
  }
}

// What has been read, and the pixels of its images.
std::size_t SampleMaker::expected_scratch() const {
  std::size_t bytes = scratch_.bytes_held();
  for (const std::size_t position : recipe_.program.positions) {
    if (values_[position].kind() != Kind::kImage || !image::is_image(values_[position].data())) continue;
    const image::Size size = image::Encoded(values_[position].data(), recipe_.limits).size();
    bytes += 3 * static_cast<std::size_t>(size.width) * static_cast<std::size_t>(size.height);
  }
  return bytes;
}

void SampleMaker::run_map(Draft& draft, std::size_t row) {
  sample_.clear();
  for (const Output& output : made_) sample_.set(output.name, output.plan->value());
  enter(Stage::kMapping);
  const samplers::Row& drawn = draft.rows[row];
  Rng rng{draft.draw_key, drawn.place, kMapDrawKey};
  MapContext context = {sample_, rng, scratch_, drawn.index, drawn.valid};
  recipe_.map(context);
  if (recipe_.collate) draft.objects[row] = std::move(context.object);

  outputs_.clear();
  std::size_t next_plan = 0;
  for (const auto& [name, value] : sample_) {
    if (!recipe_.needs(field_of_view(name))) continue;
    // A field that keeps its name keeps what is known of it: that it is an image, or padded, or channels-last.
    if (const auto made = std::ranges::find(made_, name, &Output::name); made != made_.end()) {
      outputs_.push_back(*made);
      outputs_.back().plan->set(value);
    } else {
      check_field_name(name);
      if (next_plan == added_.size()) added_.emplace_back(recipe_.limits, scratch_);
      outputs_.push_back({name, &added_[next_plan++], false});
      outputs_.back().plan->start(value);
    }
  }
}

void SampleMaker::write_outputs(const Claim& claim, std::size_t row) {
  if (!claim.has_memory) {
    std::vector<Forecast> forecasts;
    for (const Output& output : outputs_) {
      const Form form = output.plan->form();
      // One sample of a field that varies says little about the others.
      forecasts.push_back({std::string(output.name), form,
                           output.expected_to_vary && !output.plan->is_image() && !output.plan->padded()});
    }
    if (!queue_.introduce(*claim.draft, std::move(forecasts))) return;
  }
  std::vector<Column>& columns = claim.draft->columns;
  if (recipe_.map && !std::ranges::is_permutation(columns, outputs_, {}, &Column::name, &Output::name)) {
    fail("The map gave the fields {}, and for another sample {}. It must give the same for all.",
         quoted_list(outputs_, [](const Output& output) { return output.name; }),
         quoted_list(columns, [](const Column& column) { return column.name(); }));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Output& output = recipe_.map ? *std::ranges::find(outputs_, columns[i].name(), &Output::name) : outputs_[i];
    columns[i].write(row, *output.plan, output.expected_to_vary, claim.has_memory, set_aside_);
  }
}

}  // namespace dlfeed::detail
