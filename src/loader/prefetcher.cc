#include "loader/prefetcher.h"

#include "core/fail.h"

namespace dlfeed::detail {

Prefetcher::Prefetcher(const Sampling& sampling, const Workplace& place, std::size_t depth, bool may_run_ahead)
    : sampling_(sampling),
      queue_(*place.queue),
      read_ahead_(place.read_ahead.get()),
      depth_(depth),
      may_run_ahead_(may_run_ahead),
      collates_(place.recipe->collate != nullptr) {}

void Prefetcher::drop(const Stretch& stretch) {
  queue_.drop(stretch.queued);
  if (read_ahead_ != nullptr) read_ahead_->drop(stretch.queued + stretch.upcoming.size());
}

void Prefetcher::begin(const samplers::Calendar::Start& start) {
  drop(current_);
  const bool guessed_right = ahead_ && ahead_->position == start.position;
  if (ahead_ && !guessed_right) drop(*ahead_);
  // A user's steps may give other fields or shapes from one epoch to the next.
  if (!guessed_right || !may_run_ahead_) queue_.forget();
  current_ = guessed_right ? std::move(*ahead_) : Stretch{.position = start.position};
  ahead_.reset();
  if (sampling_.is_native()) ahead_ = Stretch{.position = start.guess};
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

bool Prefetcher::plan_batch(Stretch& stretch) try {
  if (stretch.exhausted) return false;
  if (!stretch.schedule) stretch.schedule = sampling_.schedule(stretch.position);
  stretch.exhausted = !stretch.schedule->next_batch(spare_rows_);
  if (stretch.exhausted) return false;
  std::shared_ptr<Errand> errand = read_ahead_ != nullptr ? read_ahead_->add(spare_rows_) : nullptr;
  stretch.upcoming_rows += spare_rows_.size();
  stretch.upcoming.push_back({std::exchange(spare_rows_, {}), stretch.schedule->position(), std::move(errand)});
  return true;
} catch (const Interruption&) {
  stretch.error = std::make_exception_ptr(Error("The sampler was interrupted, so this iteration cannot go on."));
  stretch.exhausted = true;
  throw;
} catch (const std::exception&) {
  stretch.error = std::current_exception();
  stretch.exhausted = true;
  return false;
}

void Prefetcher::queue_from(Stretch& stretch) {
  while (queued() < depth_ && (!stretch.upcoming.empty() || plan_batch(stretch))) {
    if (!spare_) spare_ = std::make_shared<Draft>();
    Upcoming& batch = stretch.upcoming.front();
    stretch.upcoming_rows -= batch.rows.size();
    spare_rows_ = std::exchange(spare_->rows, std::move(batch.rows));
    if (collates_) spare_->objects.resize(spare_->rows.size());
    spare_->draw_key = Sampling::draw_key(stretch.position);
    spare_->position_after = batch.position_after;
    spare_->errand = std::move(batch.errand);
    stretch.upcoming.pop_front();
    queue_.push(std::exchange(spare_, nullptr));
    ++stretch.queued;
  }
}

bool Prefetcher::has_batch() {
  if (current_.queued == 0 && current_.error) std::rethrow_exception(std::exchange(current_.error, nullptr));
  return current_.queued > 0;
}

void Prefetcher::retire(std::shared_ptr<Draft> front) {
  queue_.drop(1);
  if (read_ahead_ != nullptr) read_ahead_->drop(1);
  --current_.queued;
  front->tally = {};
  front->errand.reset();
  front->objects.clear();
  front->collated.reset();
  front->batch.reset();
  for (Column& column : front->columns) column.take_lease();
  // A draft keeps the buffers of its rows, and at the back of a queue that is longer than the budget they would lie
  // idle.
  if (queue_.allowance().batches < depth_) front->columns.clear();
  spare_ = std::move(front);
}

}  // namespace dlfeed::detail
