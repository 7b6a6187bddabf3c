#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "loader/sampling.h"
#include "loader/work_queue.h"

namespace dlfeed::detail {

/// Keeps the work queue full: with the batches of the current iteration, and then with those of the one that will
/// probably follow, so that there is no gap between them. It serves the trainer's thread.
class Prefetcher {
 public:
  Prefetcher(const Sampling& sampling, WorkQueue& queue, std::size_t depth, bool may_run_ahead);

  /// Throws away all queued work that does not belong to this position.
  void begin(const samplers::Calendar::Start& start);

  void fill();

  /// After `fill`: whether the current iteration has a batch in the queue. If its sampler threw, this throws the same,
  /// once, after the batches before that.
  bool has_batch();

  /// Removes the front draft, which is complete, and keeps its buffers for a later one.
  void retire(std::shared_ptr<Draft> front);

 private:
  struct Stretch {
    samplers::Position position;
    std::unique_ptr<samplers::Schedule> schedule{};
    std::size_t queued = 0;
    bool exhausted = false;
    std::exception_ptr error{};
  };

  std::size_t queued() const { return current_.queued + (ahead_ ? ahead_->queued : 0); }
  void fill_from(Stretch& stretch);

  const Sampling& sampling_;
  WorkQueue& queue_;
  std::size_t depth_;
  bool may_run_ahead_;
  Stretch current_;
  std::optional<Stretch> ahead_;
  std::shared_ptr<Draft> spare_;
};

}  // namespace dlfeed::detail
