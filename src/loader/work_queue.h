#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "loader/draft.h"
#include "loader/memory_budget.h"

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
///
/// Where samples are large, only as many drafts get memory, and only as many workers get rows, as the budget allows.
class WorkQueue {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Front : std::uint8_t { kNotYet, kNeedsMemory, kComplete, kStopped };

  /// How many drafts may have memory, and how many workers may claim.
  struct Allowance {
    std::size_t batches;
    std::size_t workers;
  };

  /// With `probes_size`, only two workers start until one has read a sample, and has found it small.
  WorkQueue(const MemoryBudget& budget, bool probes_size);

  Allowance allowance() const;

  // For workers.

  /// Empty once stopped; without `wait`, also when there is no work. Workers are numbered from 0.
  std::optional<Claim> claim(std::size_t worker, std::size_t most_rows, bool wait);
  /// For a claim without memory, once its sample has been read: about how much scratch memory it is going to take.
  void expect_scratch(std::size_t bytes);
  /// Whether the worker may keep so much scratch memory for its next claim.
  bool may_keep_scratch(std::size_t worker, std::size_t bytes) const;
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
  void note_scratch(std::size_t bytes);
  void update_allowance();

  mutable std::mutex mutex_;  // Guards all members, and the bookkeeping of the drafts. No user's code runs under it.
  std::condition_variable work_came_;
  std::condition_variable front_changed_;
  std::deque<std::shared_ptr<Draft>> drafts_;
  /// Set by the first worker to introduce; from then on only the trainer changes it, and so may read it unlocked.
  std::optional<std::vector<Forecast>> forecasts_;
  bool stopped_ = false;
  const MemoryBudget budget_;
  /// A mean of the latest claims. Empty until the first sample has been read.
  std::optional<std::size_t> scratch_bytes_;
  /// The most of any draft so far.
  std::size_t rows_in_batch_ = 1;
  Allowance allowance_{};
};

}  // namespace dlfeed::detail
