#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "samplers/position.h"

namespace dlfeed::samplers {

/// The rules by which epochs and passes follow each other. Safe from any thread.
class Calendar {
 public:
  /// What a checkpoint needs.
  struct Bookmark {
    Position position;
    /// `set_epoch` has been called, so only that moves the epoch.
    bool is_set_by_hand = false;
  };

  struct Start {
    std::uint64_t iteration;
    Position position;
    /// Of the iteration that will probably come after it.
    Position guess;
  };

  explicit Calendar(const Position& first) : next_(first) {}

  /// `world_size` and `batch_size` are for a pass that starts afresh. Without `epoch_may_advance`, only passes do.
  Start begin_iteration(std::uint64_t world_size, std::uint64_t batch_size, bool epoch_may_advance);
  bool is_current(std::uint64_t iteration) const;
  /// These two do nothing for an iteration that is no longer the current one.
  void advance(std::uint64_t iteration, const Position& reached);
  void end_iteration(std::uint64_t iteration);

  void set_epoch(std::uint64_t epoch);
  /// The start of the next iteration.
  Position next() const;

  /// At the first undelivered batch of an unfinished iteration, or else at the next one.
  Bookmark bookmark() const;
  /// Ends the current iteration. With `outlasts_set_epoch`, the bookmark holds until the next one begins, whoever sets
  /// its epoch again.
  void restore(const Bookmark& bookmark, bool outlasts_set_epoch);

 private:
  mutable std::mutex mutex_;  // Guards all members.
  Position next_;
  std::optional<Position> unfinished_;
  std::uint64_t iteration_ = 0;
  bool is_set_by_hand_ = false;
  bool is_just_restored_ = false;
  bool epoch_may_advance_ = true;
};

}  // namespace dlfeed::samplers
