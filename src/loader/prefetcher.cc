#include "loader/prefetcher.h"

namespace dlfeed::detail {

Prefetcher::Prefetcher(const Sampling& sampling, WorkQueue& queue, std::size_t depth, bool may_run_ahead)
    : sampling_(sampling), queue_(queue), depth_(depth), may_run_ahead_(may_run_ahead) {}

void Prefetcher::begin(const samplers::Calendar::Start& start) {
  if (ahead_ && ahead_->position == start.position) {
    queue_.drop(current_.queued);
    current_ = std::move(*ahead_);
  } else {
    queue_.drop(queued());
    // A user's steps may give other fields or shapes from one epoch to the next.
    queue_.forget();
    current_ = {.position = start.position};
  }
  ahead_.reset();
  if (may_run_ahead_) ahead_ = {.position = start.guess};
}

void Prefetcher::fill() {
  fill_from(current_);
  if (ahead_ && current_.exhausted) fill_from(*ahead_);
}

void Prefetcher::fill_from(Stretch& stretch) try {
  while (!stretch.exhausted && queued() < depth_) {
    if (!stretch.schedule) stretch.schedule = sampling_.schedule(stretch.position);
    if (!spare_) spare_ = std::make_shared<Draft>();
    stretch.exhausted = !stretch.schedule->next_batch(spare_->rows);
    if (stretch.exhausted) return;
    spare_->draw_key = Sampling::draw_key(stretch.position);
    spare_->position_after = stretch.schedule->position();
    queue_.push(std::exchange(spare_, nullptr));
    ++stretch.queued;
  }
} catch (const std::exception&) {
  stretch.error = std::current_exception();
  stretch.exhausted = true;
}

bool Prefetcher::has_batch() {
  if (current_.queued == 0 && current_.error) std::rethrow_exception(std::exchange(current_.error, nullptr));
  return current_.queued > 0;
}

void Prefetcher::retire(std::shared_ptr<Draft> front) {
  queue_.drop(1);
  --current_.queued;
  front->tally = {};
  for (Column& column : front->columns) column.take_lease();
  spare_ = std::move(front);
}

}  // namespace dlfeed::detail
