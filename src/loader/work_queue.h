#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/clock.h"
#include "loader/memory_budget.h"
#include "loader/pending_batch.h"

namespace dlfeed::detail {

/// The pending batches, oldest first. Workers take rows from the oldest that has any left. They share its MixUp or
/// CutMix in the same way, because on one worker that would hold up all others.
///
/// At first no batch has memory, because no shape is known. Each worker takes one row, and the first to learn the
/// shapes reports them. No more rows go out until the trainer's thread has allocated for those shapes.
///
/// New work wakes two workers, and each that takes a task wakes two more while work is left. So tiny samples wake only
/// the few workers that they need, however many there are.
///
/// Where samples are large, the MemoryBudget limits how many batches get memory, and how many workers get tasks.
class WorkQueue {
 public:
  enum class Front : std::uint8_t { kNotYet, kNeedsMemory, kComplete, kStopped };

  /// How many pending batches may have memory, and how many workers may take tasks.
  struct Allowance {
    std::size_t batches;
    std::size_t workers;
  };

  /// A task has a worker's share of a batch, within these numbers of rows.
  struct TaskSize {
    std::size_t fewest_rows = 1;
    std::size_t most_rows = 1;
  };

  /// With `probes_size`, only two workers start until one has read a sample, and has found it small.
  WorkQueue(const MemoryBudget& budget, bool probes_size);

  Allowance allowance() const;

  // For workers.

  /// The next task for that worker, which is numbered from 0. Empty once the queue is stopped, and without `wait` also
  /// when there is no work.
  std::optional<Task> take_task(std::size_t worker, TaskSize size, bool wait);
  /// Reports about how much scratch memory a sample is going to take. For a task without memory, once its sample has
  /// been read.
  void expect_scratch(std::size_t bytes);
  /// Whether the worker may keep so much scratch memory for its next task.
  bool may_keep_scratch(std::size_t worker, std::size_t bytes) const;
  /// Gives the batch its columns: those of `expected_shapes`, unless another worker reported first. Returns false if
  /// the batch has been cancelled.
  bool report_shapes(PendingBatch& pending, std::vector<ExpectedShape> expected_shapes);
  /// Records the task's result. Returns true if it was the batch's last rows or last stripe; the caller must then call
  /// `offer_stripes` or `complete`.
  bool finish(const Task& task, BatchStatus&& status);
  void offer_stripes(PendingBatch& pending, std::size_t count);
  void complete(PendingBatch& pending);

  // For the trainer.

  void push(std::shared_ptr<PendingBatch> pending);
  /// Waits until the oldest batch needs the trainer's thread, or until `deadline`. The queue must not be empty.
  Front wait_for_front(TimePoint deadline);
  /// The oldest batch, or null once the queue is stopped.
  std::shared_ptr<PendingBatch> front() const;
  /// Removes the oldest `count` pending batches, and cancels those that are not complete.
  void drop(std::size_t count);

  /// Gives memory to the pending batches that lack it, once there are expected shapes.
  void provide(Pool& pool);
  /// Updates the expected shapes from the finalized columns of a batch.
  void learn_from(std::span<const Column> columns);
  /// Discards the expected shapes, so that the next sample reports its own. The queue must be empty.
  void forget();

  /// Stops the queue permanently, and wakes all who wait. Safe from any thread.
  void stop();

 private:
  PendingBatch* first_without_memory() const;

  PendingBatch* oldest_with_work() const;
  void wake_workers();
  void note_scratch(std::size_t bytes);
  void update_allowance();

  // Guards all members, and the bookkeeping of the pending batches. No user's code runs under it.
  mutable std::mutex mutex_;
  /// Workers within the allowance wait for the first, and the others for the second.
  std::condition_variable work_came_;
  std::condition_variable allowance_grew_;
  std::condition_variable front_changed_;
  std::deque<std::shared_ptr<PendingBatch>> batches_;
  /// Set by the first call of `report_shapes`. From then on only the trainer's thread changes it, and so may read it
  /// without the lock.
  std::optional<std::vector<ExpectedShape>> expected_shapes_;
  bool stopped_ = false;
  const MemoryBudget budget_;
  /// The mean scratch memory of the latest tasks. Empty until the first sample has been read.
  std::optional<std::size_t> scratch_bytes_;
  /// The most rows of any batch so far.
  std::size_t rows_in_batch_ = 1;
  Allowance allowance_{};
};

}  // namespace dlfeed::detail
