#pragma once

#include <memory>

#include "loader/read_ahead.h"
#include "loader/recipe.h"
#include "loader/sample_maker.h"
#include "loader/work_queue.h"

namespace dlfeed::detail {

/// What all workers of a loader share.
struct Workplace {
  std::shared_ptr<const Recipe> recipe;
  std::shared_ptr<WorkQueue> queue;
  std::shared_ptr<Usage> usage;
  /// These two may be null.
  std::shared_ptr<Trace> trace;
  std::shared_ptr<ReadAhead> read_ahead;
  /// At least 1.
  std::size_t workers;
};

/// Claims rows and makes them. It shares in owning all that it touches, so its thread can be left behind.
class Worker {
 public:
  Worker(Workplace place, std::size_t number);

  /// Does one claim, and returns false if it got none.
  bool work(bool wait);

  void release_scratch();

  const Activity& activity() const { return activity_; }

 private:
  using Clock = WorkQueue::Clock;
  /// Of the latest claims.
  struct Stalls {
    std::uint64_t count = 0;
    std::uint64_t rows = 0;
    double seconds = 0;
    double other_seconds = 0;
  };

  void work_on_rows(const Claim& claim, Clock::time_point start);
  void work_on_stripe(const Claim& claim, Clock::time_point start);
  void settle(Draft& draft);
  void complete(Draft& draft);
  Tally make_rows(const Claim& claim);
  std::shared_ptr<Run> wait_for_run(const Claim& claim, std::size_t row);
  void make_timed_row(const Claim& claim, std::size_t row, Tally& tally);
  void account_for(Seconds length, double bytes_in_row);

  Activity activity_;
  Workplace place_;
  std::size_t number_;
  Usage::Account& account_;
  std::size_t rows_to_claim_ = 1;
  SampleMaker maker_;
  /// Of the claim under way: its one timed row, its waits for the read-ahead, and its collating.
  Stopwatch::Result timed_;
  Seconds waited_{};
  Seconds collating_{};
  std::vector<Stopwatch::Lap> laps_;
  Stalls stalls_;
};

}  // namespace dlfeed::detail
