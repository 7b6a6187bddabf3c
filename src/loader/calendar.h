#pragma once

#include <cstdint>
#include <mutex>

namespace dlfeed::detail {

struct Position {
  std::uint64_t epoch = 0;
  std::uint64_t pass = 0;

  friend bool operator==(const Position&, const Position&) = default;
};

/// The rules by which epochs and passes follow each other. Safe from any thread.
class Calendar {
 public:
  struct Start {
    Position position;
    /// Of the iteration that will probably come after it.
    Position guess;
  };

  Start begin_iteration() {
    const std::lock_guard lock(mutex_);
    const Position position = next_;
    ++next_.pass;
    // A trainer that set this epoch will set the next. One that has stopped doing so gets passes.
    const bool only_passes = is_set_by_hand_ && position.pass > 0;
    return {position, only_passes ? next_ : Position{position.epoch + 1, 0}};
  }

  void end_iteration() {
    const std::lock_guard lock(mutex_);
    if (!is_set_by_hand_) next_ = {next_.epoch + 1, 0};
  }

  void set_epoch(std::uint64_t epoch) {
    const std::lock_guard lock(mutex_);
    next_ = {epoch, 0};
    is_set_by_hand_ = true;
  }

  Position next() const {
    const std::lock_guard lock(mutex_);
    return next_;
  }

 private:
  mutable std::mutex mutex_;  // Guards all members.
  Position next_;
  bool is_set_by_hand_ = false;
};

}  // namespace dlfeed::detail
