#include "samplers/epoch_tracker.h"

namespace dlfeed::samplers {

EpochTracker::Start EpochTracker::begin_iteration(std::uint64_t world_size, std::uint64_t batch_size,
                                                  bool epoch_may_advance) {
  const auto laid_out = [&](Position position) {
    if (position.place == 0)
      position.order_key = {position.order_key.seed, position.order_key.epoch, world_size, batch_size};
    return position;
  };
  const std::lock_guard lock(mutex_);
  const Position position = laid_out(next_);
  const std::uint64_t epoch = position.order_key.epoch;
  unfinished_ = position;
  next_ = position.at(epoch, position.pass + 1);
  is_just_restored_ = false;
  epoch_may_advance_ = epoch_may_advance;
  // A trainer that set this epoch will set the next. One that has stopped doing so gets passes.
  const bool expects_new_epoch = is_epoch_manual_ ? position.pass == 0 : epoch_may_advance;
  return {++iteration_, position, laid_out(expects_new_epoch ? position.at(epoch + 1, 0) : next_)};
}

bool EpochTracker::is_current(std::uint64_t iteration) const {
  const std::lock_guard lock(mutex_);
  return iteration == iteration_;
}

void EpochTracker::advance(std::uint64_t iteration, const Position& reached) {
  const std::lock_guard lock(mutex_);
  if (iteration == iteration_ && unfinished_) unfinished_ = reached;
}

void EpochTracker::end_iteration(std::uint64_t iteration) {
  const std::lock_guard lock(mutex_);
  if (iteration != iteration_ || !unfinished_) return;
  unfinished_.reset();
  if (epoch_may_advance_ && !is_epoch_manual_) next_ = next_.at(next_.order_key.epoch + 1, 0);
}

void EpochTracker::set_epoch(std::uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  is_epoch_manual_ = true;
  // A training loop sets the epoch that it has just loaded, and must not lose its place by that.
  if (is_just_restored_ && epoch == next_.order_key.epoch) return;
  next_ = next_.at(epoch, 0);
  unfinished_.reset();
}

Position EpochTracker::next() const {
  const std::lock_guard lock(mutex_);
  return next_;
}

EpochTracker::Checkpoint EpochTracker::checkpoint() const {
  const std::lock_guard lock(mutex_);
  return {unfinished_.value_or(next_), is_epoch_manual_};
}

void EpochTracker::restore(const Checkpoint& checkpoint, bool outlasts_set_epoch) {
  const std::lock_guard lock(mutex_);
  next_ = checkpoint.position;
  is_epoch_manual_ = checkpoint.is_epoch_manual;
  is_just_restored_ = outlasts_set_epoch;
  unfinished_.reset();
  ++iteration_;
}

}  // namespace dlfeed::samplers
