#include "loader/prefetcher.h"

#include "core/fail.h"

namespace dlfeed::detail {

void Prefetcher::drop(const Pass& pass) {
  context_.queue->drop(pass.queued);
  if (context_.read_ahead) context_.read_ahead->drop(pass.queued + pass.upcoming.size());
}

samplers::Position Prefetcher::begin(const samplers::EpochTracker::Start& start, std::uint64_t skipped) {
  drop(current_);
  const bool guessed_right = ahead_ && ahead_->position == start.position && skipped == 0;
  if (ahead_ && !guessed_right) drop(*ahead_);
  // A user's steps may give other fields or shapes from one epoch to the next.
  if (!guessed_right || !may_run_ahead_) context_.queue->forget();
  current_ = guessed_right ? std::move(*ahead_) : Pass{.position = start.position};
  ahead_.reset();
  // Requests cost money, so a loader that may be iterated only once makes none for a second time.
  const bool may_be_only_pass = context_.config->is_remote && !std::exchange(has_begun_, true);
  if (sampling_.is_repeatable() && !may_be_only_pass) ahead_ = Pass{.position = start.predicted_next};
  if (skipped == 0) return start.position;

  current_.schedule = sampling_.schedule(start.position);
  for (std::vector<samplers::Row> rows; skipped > 0 && !current_.exhausted; --skipped) {
    current_.exhausted = !current_.schedule->next_batch(rows);
  }
  return current_.schedule->position();
}

void Prefetcher::fill() {
  queue_from(current_);
  if (ahead_ && may_run_ahead_ && current_.exhausted && current_.upcoming.empty()) queue_from(*ahead_);
  // A user's sampler may adapt to the training, so how far ahead it is asked must not depend on the storage.
  const std::size_t wanted = context_.read_ahead && sampling_.is_repeatable() ? context_.read_ahead->rows_wanted() : 0;
  while (current_.upcoming_rows < wanted && plan_batch(current_)) {
  }
  while (ahead_ && current_.exhausted && current_.upcoming_rows + ahead_->upcoming_rows < wanted &&
         plan_batch(*ahead_)) {
  }
}

bool Prefetcher::plan_batch(Pass& pass) try {
  if (pass.exhausted) return false;
  if (!pass.schedule) pass.schedule = sampling_.schedule(pass.position);
  ScheduledBatch batch = {.draw_key = Sampling::draw_key(pass.position)};
  pass.exhausted = !pass.schedule->next_batch(batch.rows);
  if (pass.exhausted) return false;
  batch.position_after = pass.schedule->position();
  if (context_.read_ahead) batch.reads = context_.read_ahead->add(batch);
  pass.upcoming_rows += batch.rows.size();
  pass.upcoming.push_back(std::move(batch));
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
    auto pending =
        std::make_shared<PendingBatch>(*context_.config, std::move(pass.upcoming.front()), std::move(spare_columns_));
    pass.upcoming.pop_front();
    pass.upcoming_rows -= pending->size();
    context_.queue->push(std::move(pending));
    ++pass.queued;
  }
}

bool Prefetcher::has_batch() {
  if (current_.queued == 0 && current_.error) std::rethrow_exception(std::exchange(current_.error, nullptr));
  return current_.queued > 0;
}

void Prefetcher::retire(PendingBatch& front) {
  context_.queue->drop(1);
  if (context_.read_ahead) context_.read_ahead->drop(1);
  --current_.queued;
  spare_columns_ = front.release();
  // At the back of a queue that is longer than the memory budget allows, the columns' buffers would lie idle.
  if (context_.queue->allowance().batches < depth_) spare_columns_.clear();
}

}  // namespace dlfeed::detail
