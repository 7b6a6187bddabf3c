#include "loader/prefetcher.h"

#include "core/fail.h"

namespace dlfeed::detail {

Prefetcher::Prefetcher(const Sampling& sampling, const WorkerContext& context, std::size_t depth, bool may_run_ahead)
    : sampling_(sampling),
      queue_(*context.queue),
      read_ahead_(context.read_ahead.get()),
      depth_(depth),
      may_run_ahead_(may_run_ahead),
      collates_(context.config->collate != nullptr) {}

void Prefetcher::drop(const Pass& pass) {
  queue_.drop(pass.queued);
  if (read_ahead_ != nullptr) read_ahead_->drop(pass.queued + pass.upcoming.size());
}

void Prefetcher::begin(const samplers::EpochTracker::Start& start) {
  drop(current_);
  const bool guessed_right = ahead_ && ahead_->position == start.position;
  if (ahead_ && !guessed_right) drop(*ahead_);
  // A user's steps may give other fields or shapes from one epoch to the next.
  if (!guessed_right || !may_run_ahead_) queue_.forget();
  current_ = guessed_right ? std::move(*ahead_) : Pass{.position = start.position};
  ahead_.reset();
  if (sampling_.is_native()) ahead_ = Pass{.position = start.predicted_next};
}

void Prefetcher::fill() {
  queue_from(current_);
  if (ahead_ && may_run_ahead_ && current_.exhausted && current_.upcoming.empty()) queue_from(*ahead_);
  // A user's sampler may adapt to the training, so how far ahead it is asked must not depend on the storage.
  const std::size_t wanted = read_ahead_ != nullptr && ahead_ ? read_ahead_->rows_wanted() : 0;
  while (current_.upcoming_rows < wanted && plan_batch(current_)) {
  }
  while (wanted != 0 && current_.exhausted && current_.upcoming_rows + ahead_->upcoming_rows < wanted &&
         plan_batch(*ahead_)) {
  }
}

bool Prefetcher::plan_batch(Pass& pass) try {
  if (pass.exhausted) return false;
  if (!pass.schedule) pass.schedule = sampling_.schedule(pass.position);
  pass.exhausted = !pass.schedule->next_batch(spare_rows_);
  if (pass.exhausted) return false;
  std::shared_ptr<BatchReads> batch_reads = read_ahead_ != nullptr ? read_ahead_->add(spare_rows_) : nullptr;
  pass.upcoming_rows += spare_rows_.size();
  pass.upcoming.push_back({std::exchange(spare_rows_, {}), pass.schedule->position(), std::move(batch_reads)});
  return true;
} catch (const Interruption&) {
  pass.error = std::make_exception_ptr(Error("The sampler was interrupted, so this iteration cannot go on."));
  pass.exhausted = true;
  throw;
} catch (const std::exception&) {
  pass.error = std::current_exception();
  pass.exhausted = true;
  return false;
}

void Prefetcher::queue_from(Pass& pass) {
  while (queued() < depth_ && (!pass.upcoming.empty() || plan_batch(pass))) {
    if (!spare_) spare_ = std::make_shared<PendingBatch>();
    Upcoming& batch = pass.upcoming.front();
    pass.upcoming_rows -= batch.rows.size();
    spare_rows_ = std::exchange(spare_->rows, std::move(batch.rows));
    if (collates_) spare_->objects.resize(spare_->rows.size());
    spare_->draw_key = Sampling::draw_key(pass.position);
    spare_->position_after = batch.position_after;
    spare_->batch_reads = std::move(batch.batch_reads);
    pass.upcoming.pop_front();
    queue_.push(std::exchange(spare_, nullptr));
    ++pass.queued;
  }
}

bool Prefetcher::has_batch() {
  if (current_.queued == 0 && current_.error) std::rethrow_exception(std::exchange(current_.error, nullptr));
  return current_.queued > 0;
}

void Prefetcher::retire(std::shared_ptr<PendingBatch> front) {
  queue_.drop(1);
  if (read_ahead_ != nullptr) read_ahead_->drop(1);
  --current_.queued;
  front->status = {};
  front->batch_reads.reset();
  front->objects.clear();
  front->collated.reset();
  front->batch.reset();
  for (Column& column : front->columns) column.take_lease();
  // A pending batch keeps the buffers of its rows, and at the back of a queue that is longer than the budget they would
  // lie idle.
  if (queue_.allowance().batches < depth_) front->columns.clear();
  spare_ = std::move(front);
}

}  // namespace dlfeed::detail
