#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "loader/draft.h"

namespace dlfeed::detail {

/// Rows `begin` to `end` of a draft belong to one worker, or else a stripe of it does.
struct Claim {
  std::shared_ptr<Draft> draft;
  std::size_t begin;
  std::size_t end;
  /// Otherwise nobody knew yet what samples look like, and the worker must call `introduce`.
  bool has_memory;
  std::optional<Stripe> stripe{};
};

/// The drafts between the trainer and the workers, oldest first. Workers take rows from the oldest that has any left,
/// and share its mixing in the same way: on one worker, that would hold up all others.
///
/// At first no draft has memory, because no shape is known. Each worker takes one row; the first to get as far as a
/// shape introduces it, and no more rows go out until the trainer has provided memory for that.
class WorkQueue {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Front : std::uint8_t { kNotYet, kNeedsMemory, kComplete, kStopped };

  // For workers.

  /// Empty once stopped; without `wait`, also when there is no work. `shares` workers split each draft.
  std::optional<Claim> claim(std::size_t most_rows, std::size_t shares, bool wait);
  /// Gives the draft its columns: those of `forecasts`, unless others came first. False if the draft is not wanted.
  bool introduce(Draft& draft, std::vector<Forecast> forecasts);
  /// Whether these were the draft's last rows, or its last stripe. Then the caller goes on with one of the next two.
  bool finish(const Claim& claim, Tally&& tally);
  void offer_stripes(Draft& draft, std::size_t count);
  void complete(Draft& draft);

  // For the trainer.

  void push(std::shared_ptr<Draft> draft);
  /// The queue must not be empty.
  Front wait_for_front(Clock::time_point deadline);
  /// Null once stopped.
  std::shared_ptr<Draft> front() const;
  /// Removes the oldest `count` drafts, and cancels those that are not complete.
  void drop(std::size_t count);

  /// Gives memory to the drafts that lack it, once there are forecasts.
  void provide(Pool& pool);
  /// Takes the forecasts from a settled draft.
  void learn_from(const Draft& draft);
  /// The queue must be empty. The next sample introduces itself again.
  void forget();

  /// For good, from any thread.
  void stop();

 private:
  Draft* first_without_memory() const;
  void give_columns(Draft& draft) const;

  mutable std::mutex mutex_;  // Guards all members, and the bookkeeping of the drafts. No user's code runs under it.
  std::condition_variable work_came_;
  std::condition_variable front_changed_;
  std::deque<std::shared_ptr<Draft>> drafts_;
  /// Set by the first worker to introduce; from then on only the trainer changes it, and so may read it unlocked.
  std::optional<std::vector<Forecast>> forecasts_;
  bool stopped_ = false;
};

}  // namespace dlfeed::detail
