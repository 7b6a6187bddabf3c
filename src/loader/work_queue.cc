#include "loader/work_queue.h"

#include <algorithm>

namespace dlfeed::detail {

WorkQueue::WorkQueue(const MemoryBudget& budget, bool probes_size) : budget_(budget) {
  if (!probes_size) scratch_bytes_ = 0;
  update_allowance();
}

WorkQueue::Allowance WorkQueue::allowance() const {
  const std::lock_guard lock(mutex_);
  return allowance_;
}

void WorkQueue::update_allowance() {
  const std::size_t scratch = scratch_bytes_.value_or(0);
  std::size_t batch_bytes = 0;
  for (const ExpectedShape& expected_shape :
       expected_shapes_ ? std::span(*expected_shapes_) : std::span<ExpectedShape>()) {
    // Rows that vary are set aside before they are copied into the batch.
    batch_bytes += expected_shape.ragged ? 2 * std::max(expected_shape.batch_bytes, expected_shape.form.bytes())
                                         : expected_shape.bytes_for(rows_in_batch_);
  }
  // Samples that are collated in Python have no columns, and are about as large as their scratch memory.
  if (expected_shapes_ && expected_shapes_->empty()) batch_bytes = scratch * rows_in_batch_;

  const Allowance before = allowance_;
  allowance_.batches = budget_.batches(batch_bytes);
  allowance_.workers = budget_.workers(scratch, allowance_.batches * rows_in_batch_);
  // A row that has no memory yet takes twice as much.
  if (!expected_shapes_ && (!scratch_bytes_ || scratch > MemoryBudget::kSmallScratch))
    allowance_.workers = std::min(allowance_.workers, MemoryBudget::kFewestWorkers);
  if (allowance_.workers > before.workers) allowance_grew_.notify_all();
  // Those who may no longer work must not use up the wake-ups of the others.
  if (allowance_.workers < before.workers) work_came_.notify_all();
  if (allowance_.batches > before.batches) front_changed_.notify_all();
}

void WorkQueue::note_scratch(std::size_t bytes) {
  constexpr std::size_t kTasksInMean = 8;
  // Small samples, which come at the highest rates, change nothing.
  if (scratch_bytes_ && std::max(*scratch_bytes_, bytes) <= MemoryBudget::kSmallScratch && expected_shapes_ &&
      !expected_shapes_->empty())
    return;
  scratch_bytes_ = (scratch_bytes_.value_or(bytes) * (kTasksInMean - 1) + bytes) / kTasksInMean;
  update_allowance();
}

void WorkQueue::expect_scratch(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!scratch_bytes_) note_scratch(bytes);
}

bool WorkQueue::may_keep_scratch(std::size_t worker, std::size_t bytes) const {
  if (bytes <= MemoryBudget::kSmallScratch) return true;
  const std::lock_guard lock(mutex_);
  return worker < budget_.workers(bytes, allowance_.batches * rows_in_batch_);
}

PendingBatch* WorkQueue::oldest_with_work() const {
  const auto oldest = std::ranges::find_if(
      batches_, [](const auto& pending) { return pending->has_rows_left() || pending->has_stripes_left(); });
  if (oldest == batches_.end()) return nullptr;
  const bool lacks_memory = expected_shapes_ && (*oldest)->has_rows_left() && !(*oldest)->has_memory();
  return lacks_memory ? nullptr : oldest->get();
}

void WorkQueue::wake_workers() {
  work_came_.notify_one();
  work_came_.notify_one();
}

std::optional<Task> WorkQueue::take_task(std::size_t worker, TaskSize size, bool wait) {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const bool is_allowed = worker < allowance_.workers;
    if (PendingBatch* const pending = is_allowed ? oldest_with_work() : nullptr) {
      const std::size_t share = divide_up(pending->size(), allowance_.workers);
      Task task = pending->take_task(std::min(std::max(share, size.fewest_rows), size.most_rows));
      const bool is_work_left = oldest_with_work() != nullptr;
      lock.unlock();
      if (is_work_left) wake_workers();
      return task;
    }
    if (!wait) break;
    (is_allowed ? work_came_ : allowance_grew_).wait(lock);
  }
  return std::nullopt;
}

bool WorkQueue::report_shapes(PendingBatch& pending, std::vector<ExpectedShape> expected_shapes) {
  const std::lock_guard lock(mutex_);
  if (pending.is_cancelled()) return false;
  if (!expected_shapes_) {
    expected_shapes_ = std::move(expected_shapes);
    update_allowance();
    front_changed_.notify_all();
  }
  pending.give_columns(*expected_shapes_);
  return true;
}

bool WorkQueue::finish(const Task& task, BatchStatus&& status) {
  const std::lock_guard lock(mutex_);
  if (!task.stripe) note_scratch(status.scratch_bytes);
  // Freeing a user's exception runs the user's code. One that is displaced outlives the lock in `status`.
  return task.pending->finish_task(task, status) && !task.pending->is_cancelled();
}

void WorkQueue::offer_stripes(PendingBatch& pending, std::size_t count) {
  std::unique_lock lock(mutex_);
  pending.offer_stripes(count);
  lock.unlock();
  // The caller takes one itself.
  if (count > 1) wake_workers();
}

void WorkQueue::complete(PendingBatch& pending) {
  std::unique_lock lock(mutex_);
  pending.mark_complete();
  const bool is_front = !batches_.empty() && batches_.front().get() == &pending;
  lock.unlock();
  if (is_front) front_changed_.notify_all();
}

void WorkQueue::push(std::shared_ptr<PendingBatch> pending) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  if (pending->size() > rows_in_batch_) {
    rows_in_batch_ = pending->size();
    update_allowance();
  }
  batches_.push_back(std::move(pending));
  if (!expected_shapes_) wake_workers();
}

WorkQueue::Front WorkQueue::wait_for_front(TimePoint deadline) {
  const auto state = [this] {
    if (stopped_) return Front::kStopped;
    if (batches_.front()->is_complete()) return Front::kComplete;
    return first_without_memory() != nullptr ? Front::kNeedsMemory : Front::kNotYet;
  };
  std::unique_lock lock(mutex_);
  while (state() == Front::kNotYet && kRealClock.now() < deadline) front_changed_.wait_until(lock, deadline);
  return state();
}

std::shared_ptr<PendingBatch> WorkQueue::front() const {
  const std::lock_guard lock(mutex_);
  return stopped_ ? nullptr : batches_.front();
}

void WorkQueue::drop(std::size_t count) {
  std::vector<std::shared_ptr<PendingBatch>> dropped;  // They may free memory, so they outlive the lock.
  const std::lock_guard lock(mutex_);
  for (; count > 0 && !batches_.empty(); --count) {
    if (!batches_.front()->is_complete()) batches_.front()->cancel();
    dropped.push_back(std::move(batches_.front()));
    batches_.pop_front();
  }
}

PendingBatch* WorkQueue::first_without_memory() const {
  if (!expected_shapes_) return nullptr;
  const auto end = batches_.begin() + static_cast<std::ptrdiff_t>(std::min(batches_.size(), allowance_.batches));
  const auto found = std::find_if(
      batches_.begin(), end, [](const auto& pending) { return !pending->has_memory() && pending->has_rows_left(); });
  return found == end ? nullptr : found->get();
}

void WorkQueue::provide(Pool& pool) {
  while (true) {
    std::vector<std::shared_ptr<Lease>> leases;
    std::unique_lock lock(mutex_);
    PendingBatch* const pending = first_without_memory();
    if (pending == nullptr) return;
    const std::size_t rows = pending->size();
    lock.unlock();

    for (const ExpectedShape& expected_shape : *expected_shapes_) {
      leases.push_back(expected_shape.form.kind == Kind::kArray
                           ? pool.lease(expected_shape.name, expected_shape.bytes_for(rows))
                           : nullptr);
    }

    lock.lock();
    if (first_without_memory() != pending) continue;  // It has failed in the meantime, or the loader has stopped.
    pending->give_memory(*expected_shapes_, leases);
    lock.unlock();
    wake_workers();
  }
}

void WorkQueue::learn_from(std::span<const Column> columns) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    ExpectedShape& expected_shape = (*expected_shapes_)[i];
    const ExpectedShape& outcome = columns[i].outcome();
    // Rows that have varied will vary again.
    expected_shape.ragged =
        outcome.ragged || (columns[i].has_lengths() && (expected_shape.ragged || expected_shape.form != outcome.form));
    expected_shape.batch_bytes = outcome.batch_bytes;
    expected_shape.form = outcome.form;
  }
  update_allowance();
}

void WorkQueue::forget() {
  const std::lock_guard lock(mutex_);
  expected_shapes_.reset();
  update_allowance();
}

void WorkQueue::stop() {
  decltype(batches_) dropped;
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const auto& pending : batches_) pending->cancel();
  dropped.swap(batches_);
  work_came_.notify_all();
  allowance_grew_.notify_all();
  front_changed_.notify_all();
}

}  // namespace dlfeed::detail
