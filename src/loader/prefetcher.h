#pragma once

#include <algorithm>
#include <deque>
#include <exception>
#include <memory>
#include <optional>

#include "loader/sampling.h"
#include "loader/worker.h"

namespace dlfeed::detail {

/// Three, or enough for two samples a worker. Many workers get through that while one slow photo holds up the oldest
/// batch, so they have up to ten each. Small batches may be of huge samples, so that takes six workers for each batch.
inline std::size_t default_prefetch(std::size_t num_workers, std::size_t batch_size) {
  if (num_workers == 0) return 1;
  const std::size_t for_many = std::min(divide_up(10 * num_workers, batch_size), num_workers / 6);
  return std::max({std::size_t{3}, divide_up(2 * num_workers, batch_size), for_many});
}

/// Keeps the work queue full: with the batches of the current iteration, and then with those of the one that will
/// probably follow, so that there is no gap between them. The read-ahead hears of batches earlier still. It serves the
/// trainer's thread.
class Prefetcher {
 public:
  /// `may_run_ahead` is for the workers. Reading ahead needs only a sampler of ours.
  Prefetcher(const Sampling& sampling, const Workplace& place, std::size_t depth, bool may_run_ahead);

  /// Throws away all queued work that does not belong to this position.
  void begin(const samplers::Calendar::Start& start);

  /// Throws only an Interruption of the sampler.
  void fill();

  /// After `fill`: whether the current iteration has a batch in the queue. If its sampler threw, this throws the same,
  /// once, after the batches before that.
  bool has_batch();
  /// The same, but it leaves any error for that.
  bool has_queued() const { return current_.queued > 0; }

  /// Removes the front draft, which is complete, and keeps its buffers for a later one.
  void retire(std::shared_ptr<Draft> front);

 private:
  /// A batch that is not in the queue yet.
  struct Upcoming {
    std::vector<samplers::Row> rows;
    samplers::Position position_after;
    std::shared_ptr<Errand> errand;
  };
  struct Stretch {
    samplers::Position position;
    std::unique_ptr<samplers::Schedule> schedule{};
    std::size_t queued = 0;
    std::deque<Upcoming> upcoming{};
    std::size_t upcoming_rows = 0;
    bool exhausted = false;
    std::exception_ptr error{};
  };

  std::size_t queued() const { return current_.queued + (ahead_ ? ahead_->queued : 0); }
  /// False at the end.
  bool plan_batch(Stretch& stretch);
  void queue_from(Stretch& stretch);
  void drop(const Stretch& stretch);

  const Sampling& sampling_;
  WorkQueue& queue_;
  ReadAhead* read_ahead_;
  std::size_t depth_;
  bool may_run_ahead_;
  bool collates_;
  Stretch current_;
  std::optional<Stretch> ahead_;
  std::shared_ptr<Draft> spare_;
  std::vector<samplers::Row> spare_rows_;
};

}  // namespace dlfeed::detail
