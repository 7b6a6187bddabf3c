#pragma once

#include <algorithm>
#include <deque>
#include <exception>
#include <memory>
#include <optional>

#include "loader/sampling.h"
#include "loader/worker.h"

namespace dlfeed::detail {

/// The default of `prefetch`: three batches, or enough for two samples a worker. With many workers, one slow sample can
/// hold up the oldest batch while the others run dry, so there are up to ten samples for each. Small batches may hold
/// huge samples, so that adds at most one batch for every six workers.
inline std::size_t default_prefetch(std::size_t num_workers, std::size_t batch_size) {
  if (num_workers == 0) return 1;
  const std::size_t for_many = std::min(divide_up(10 * num_workers, batch_size), num_workers / 6);
  return std::max({std::size_t{3}, divide_up(2 * num_workers, batch_size), for_many});
}

/// Keeps the work queue full: with the batches of the current iteration, and then with those of the one that will
/// probably follow, so that there is no gap between them. It tells the read-ahead of batches earlier still. Only the
/// trainer's thread calls it.
class Prefetcher {
 public:
  /// `may_run_ahead` lets workers start on the next iteration. Reading ahead into it needs only a built-in sampler.
  Prefetcher(const Sampling& sampling, const WorkerContext& context, std::size_t depth, bool may_run_ahead)
      : sampling_(sampling), context_(context), depth_(depth), may_run_ahead_(may_run_ahead) {}

  /// Starts an iteration, and discards any queued batches that do not belong to it. Returns the position after its
  /// first `skipped` batches, which it leaves out.
  samplers::Position begin(const samplers::EpochTracker::Start& start, std::uint64_t skipped);

  /// Queues batches up to the depth. A sampler's error is kept for `has_batch`; only an Interruption is thrown here.
  void fill();

  /// After `fill`: whether the current iteration has a batch in the queue. If its sampler threw, this throws the same,
  /// once, after the batches before that.
  bool has_batch();
  /// Whether a batch is queued. Unlike `has_batch`, it never rethrows a sampler's error.
  bool has_queued() const { return current_.queued > 0; }

  /// Removes the front pending batch, which is complete, and keeps its buffers for a later one.
  void retire(PendingBatch& front);

 private:
  struct Pass {
    samplers::Position position;
    std::unique_ptr<samplers::BatchSchedule> schedule{};
    std::size_t queued = 0;
    /// Batches that the sampler has given, and that are not in the queue yet.
    std::deque<ScheduledBatch> upcoming{};
    std::size_t upcoming_rows = 0;
    bool exhausted = false;
    std::exception_ptr error{};
  };

  std::size_t queued() const { return current_.queued + (ahead_ ? ahead_->queued : 0); }
  /// Asks the sampler for the pass's next batch. Returns false at its end.
  bool plan_batch(Pass& pass);
  void queue_from(Pass& pass);
  void drop(const Pass& pass);

  const Sampling& sampling_;
  const WorkerContext& context_;
  std::size_t depth_;
  bool may_run_ahead_;
  bool has_begun_ = false;

  Pass current_;
  std::optional<Pass> ahead_;
  std::vector<Column> spare_columns_;
};

}  // namespace dlfeed::detail
