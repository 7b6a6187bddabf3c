#include "loader/pending_batch.h"

#include <algorithm>

#include "core/fail.h"
#include "loader/assembly.h"

namespace dlfeed::detail {

PendingBatch::PendingBatch(const PipelineConfig& config, ScheduledBatch scheduled, std::vector<Column> column_buffers)
    : config_(config),
      scheduled_(std::move(scheduled)),
      columns_(std::move(column_buffers)),
      objects_(config.collate ? size() : 0) {}

void PendingBatch::give_columns(std::span<const ExpectedShape> shapes) {
  if (has_columns_) return;
  columns_.resize(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i)
    columns_[i].reset(shapes[i].name, size(), config_.ragged.joining_of(shapes[i].name));
  has_columns_ = true;
}

void PendingBatch::give_memory(std::span<const ExpectedShape> shapes, std::span<std::shared_ptr<Lease>> leases) {
  give_columns(shapes);
  for (std::size_t i = 0; i < shapes.size(); ++i) columns_[i].provide(shapes[i], std::move(leases[i]));
  has_memory_ = true;
}

Task PendingBatch::take_task(std::size_t most_rows) {
  if (!has_rows_left()) return {shared_from_this(), 0, 0, true, Stripe{stripes_assigned_++, stripes_}};
  const std::size_t begin = rows_assigned_;
  rows_assigned_ = std::min(begin + (has_memory_ ? most_rows : 1), size());
  return {shared_from_this(), begin, rows_assigned_, has_memory_};
}

bool PendingBatch::finish_task(const Task& task, BatchStatus& status) {
  status_.add(status);
  if (task.stripe) return ++stripes_done_ == stripes_;
  rows_done_ += task.end - task.begin;
  // Rows go out in order, so none of the rest can hold an earlier error.
  if (status_.error) rows_done_ += size() - std::exchange(rows_assigned_, size());
  return rows_done_ == size();
}

samplers::Row& PendingBatch::row_to_replace(std::size_t row) {
  std::call_once(first_replacement_, [&] {
    for (const samplers::Row& each : scheduled_.rows) first_indices_.push_back(each.index);
    std::ranges::sort(first_indices_);
  });
  scheduled_.rows[row].valid = false;
  return scheduled_.rows[row];
}

void PendingBatch::replace_with_next(std::size_t row) {
  samplers::Row& bad = row_to_replace(row);
  bad.index = (bad.index + 1) % config_.dataset->size();
}

void PendingBatch::replace_with_random(std::size_t row) {
  // A batch may hold all of a small dataset.
  constexpr int kMostDraws = 32;
  samplers::Row& bad = row_to_replace(row);
  Rng rng = scheduled_.rng(row, kStandInDrawKey);
  // The place seeds the row's draws. With the old one, a map that rejects by chance would reject every stand-in.
  bad.place = rng.next();
  for (int draw = 0; draw < kMostDraws; ++draw) {
    bad.index = rng.below(config_.dataset->size());
    if (!std::ranges::binary_search(first_indices_, bad.index)) return;
  }
}

bool PendingBatch::finalize_columns(Pool* pool) try {
  if (status_.error || (!columns_.empty() && columns_.back().is_finalized())) return false;
  const auto describe = [&](std::size_t row) { return config_.dataset->describe(scheduled_.rows[row].index); };
  // Stopping at the first that fails keeps the order in which errors are found the same, whoever finalizes.
  if (!std::ranges::all_of(columns_, [&](Column& column) { return column.finalize(describe, pool); })) return false;
  config_.ragged.shift_indexes(columns_, size());
  for (const Column& column : columns_) {
    if (!column.varies_unexpectedly() ||
        std::ranges::count(config_.fields, column.name() + std::string(kLengthSuffix)) != 0)
      continue;
    status_.warnings.try_emplace(fmt::format("'{0}' varies in length, but only the batches whose rows differ have "
                                             "'{0}_length'. To get that in all, name '{0}' in `pad_values`.",
                                             column.name()),
                                 0);
  }
  return true;
} catch (...) {
  fail_as_a_whole(status_);
  return false;
}

BatchStatus PendingBatch::mix(Stripe stripe, Scratch& scratch) const {
  BatchStatus outcome;
  try {
    Rng rng = scheduled_.rng(0, kBatchDrawKey);
    scratch.reset();
    if (config_.batch_steps) config_.batch_steps->run(columns_, size(), stripe, rng, scratch);
  } catch (...) {
    fail_as_a_whole(outcome);
  }
  return outcome;
}

void PendingBatch::collate() try {
  if (status_.error) return;
  Rng rng = scheduled_.rng(0, kCollateDrawKey);
  CollateContext context = {objects_, rng};
  collated_ = config_.collate(context);
  objects_.clear();
} catch (...) {
  fail_as_a_whole(status_);
}

void PendingBatch::finalize(Pool& pool, Scratch& scratch) {
  if (!finalize_columns(&pool)) return;
  BatchStatus mixed = mix({}, scratch);
  status_.add(mixed);
}

std::optional<Batch>& PendingBatch::assemble(Pool& pool) {
  try {
    if (!batch_ && !status_.error)
      batch_ = assemble_batch(scheduled_.rows, columns_, std::move(collated_), config_.fields, pool);
  } catch (...) {
    fail_as_a_whole(status_);
  }
  return batch_;
}

std::vector<Column> PendingBatch::release() {
  status_ = {};
  objects_.clear();
  collated_.reset();
  batch_.reset();
  for (Column& column : columns_) column.take_lease();
  return std::move(columns_);
}

}  // namespace dlfeed::detail
