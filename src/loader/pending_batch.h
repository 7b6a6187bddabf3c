#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "dlfeed/batch.h"
#include "loader/batch_status.h"
#include "loader/column.h"
#include "loader/pipeline_config.h"
#include "loader/scheduled_batch.h"

namespace dlfeed::detail {

class PendingBatch;

/// Work for one worker: rows `begin` to `end` of a pending batch, or mixing one `stripe` of it.
struct Task {
  std::shared_ptr<PendingBatch> pending;
  std::size_t begin;
  std::size_t end;
  /// False while no sample's shape is known. The worker must then call `WorkQueue::report_shapes`.
  bool has_memory;
  std::optional<Stripe> stripe{};
};

/// A batch from when it is queued until it is delivered. Workers make its rows, then mix its stripes if it has batch
/// transforms, and the last of them completes it. The trainer's thread then assembles it.
class PendingBatch : public std::enable_shared_from_this<PendingBatch> {
 public:
  /// `column_buffers` are those of an earlier batch, to be used again.
  PendingBatch(const PipelineConfig& config, ScheduledBatch scheduled, std::vector<Column> column_buffers);

  const ScheduledBatch& scheduled() const { return scheduled_; }
  std::size_t size() const { return scheduled_.rows.size(); }
  /// Tells workers to drop its rows. Safe from any thread.
  void cancel() { is_cancelled_ = true; }
  bool is_cancelled() const { return is_cancelled_; }

  // For the work queue, which holds its mutex during these calls.

  bool has_rows_left() const { return rows_assigned_ < size(); }
  bool has_stripes_left() const { return stripes_assigned_ < stripes_; }
  bool has_memory() const { return has_memory_; }
  bool is_complete() const { return is_complete_; }
  /// Makes a column for each shape, unless it has its columns already.
  void give_columns(std::span<const ExpectedShape> shapes);
  void give_memory(std::span<const ExpectedShape> shapes, std::span<std::shared_ptr<Lease>> leases);
  /// Hands out up to `most_rows` rows, or a stripe once no row is left.
  Task take_task(std::size_t most_rows);
  /// Returns true if the task was the last of the rows, or the last of the stripes.
  bool finish_task(const Task& task, BatchStatus& status);
  void offer_stripes(std::size_t count) { stripes_ = count; }
  void mark_complete() { is_complete_ = true; }

  // For workers. Each may write only the rows of its own task.

  std::span<Column> columns() { return columns_; }
  /// Puts the next sample in the place of a bad one.
  void replace_with_next(std::size_t row);
  /// Puts a random sample there, with draws of its own. It depends only on the batch and on the row's earlier samples.
  void replace_with_random(std::size_t row);
  /// Keeps what the map has made of a row for the collate function.
  void set_object(std::size_t row, std::any object) { objects_[row] = std::move(object); }
  /// Finalizes the columns, and returns true if this call completed them, so that the batch transforms must run.
  /// Without a pool it stops at a column that needs more memory.
  bool finalize_columns(Pool* pool);
  /// Runs the batch transforms on one stripe. Different stripes may be mixed at the same time.
  BatchStatus mix(Stripe stripe, Scratch& scratch) const;
  /// Runs the user's collate function.
  void collate();

  // For the trainer's thread, once the batch is complete.

  /// Errors of all stages end up here. The calls above and below do not throw them.
  BatchStatus& status() { return status_; }
  /// Finalizes the columns and runs the batch transforms, if the workers could not for lack of memory.
  void finalize(Pool& pool, Scratch& scratch);
  /// The batch, which is made at the first call after `finalize`. It is empty if the status has an error.
  std::optional<Batch>& assemble(Pool& pool);
  /// Frees the batch's memory and the user's objects, which must not be left to a worker that still holds this. Returns
  /// the columns, for their buffers.
  std::vector<Column> release();

 private:
  samplers::Row& row_to_replace(std::size_t row);
  /// Records the exception being handled as an error of the whole batch, which any row's error goes before.
  void fail_as_a_whole(BatchStatus& status) const { status.fail_at(size(), std::current_exception()); }

  const PipelineConfig& config_;
  ScheduledBatch scheduled_;
  std::vector<Column> columns_;
  /// The collate function's input for each row, and its result.
  std::vector<std::any> objects_;
  std::any collated_;
  std::optional<Batch> batch_;
  BatchStatus status_;
  /// The batch's samples before any was replaced, sorted. It is filled when the first is.
  std::vector<std::uint64_t> first_indices_;
  std::once_flag first_replacement_;

  std::size_t rows_assigned_ = 0;
  std::size_t rows_done_ = 0;
  std::size_t stripes_ = 0;
  std::size_t stripes_assigned_ = 0;
  std::size_t stripes_done_ = 0;
  bool has_columns_ = false;
  bool has_memory_ = false;
  bool is_complete_ = false;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace dlfeed::detail
