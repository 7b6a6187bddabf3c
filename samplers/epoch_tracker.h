#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "samplers/position.h"

namespace dlfeed::samplers {

/// Decides which epoch and pass each iteration reads, and remembers how far the current one has got. A pass is one
/// iteration within an epoch: a second one gets a new order. Safe from any thread.
class EpochTracker {
 public:
  /// The part of a loader's state that this class owns.
  struct Checkpoint {
    Position position;
    /// `set_epoch` has been called, so only that moves the epoch.
    bool is_epoch_manual = false;
  };

  struct Start {
    std::uint64_t iteration;
    Position position;
    /// Where the following iteration will probably start, so that it can be prefetched.
    Position predicted_next;
  };

  explicit EpochTracker(const Position& first) : next_(first) {}

  /// Starts an iteration, which supersedes any unfinished one. `world_size` and `batch_size` apply unless it resumes in
  /// the middle of a pass. Without `epoch_may_advance`, finishing it starts a new pass of the same epoch.
  Start begin_iteration(std::uint64_t world_size, std::uint64_t batch_size, bool epoch_may_advance);
  bool is_current(std::uint64_t iteration) const;
  /// `advance` records the position after a delivered batch, and `end_iteration` the end. Both ignore an iteration that
  /// has been superseded.
  void advance(std::uint64_t iteration, const Position& reached);
  void end_iteration(std::uint64_t iteration);

  void set_epoch(std::uint64_t epoch);
  /// The start of the next iteration.
  Position next() const;

  /// Where to resume: at the first undelivered batch of an unfinished iteration, or else at the start of the next
  /// iteration.
  Checkpoint checkpoint() const;
  /// Ends the current iteration, and makes the next one start at the checkpoint. With `outlasts_set_epoch`, a
  /// `set_epoch` of the same epoch before then does not lose the place.
  void restore(const Checkpoint& checkpoint, bool outlasts_set_epoch);

 private:
  mutable std::mutex mutex_;  // Guards all members.
  Position next_;
  std::optional<Position> unfinished_;
  std::uint64_t iteration_ = 0;
  bool is_epoch_manual_ = false;
  bool is_just_restored_ = false;
  bool epoch_may_advance_ = true;
};

}  // namespace dlfeed::samplers
