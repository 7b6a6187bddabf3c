#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/ranks.h"
#include "dlfeed/samplers.h"
#include "samplers/epoch_tracker.h"
#include "samplers/rank_schedule.h"

namespace dlfeed::samplers {

/// The implementation of a RankSampler. Safe from any thread.
///
/// The parts of this folder fit together so: an `OrderGenerator` makes one `GlobalOrder` for an epoch, alike on all
/// ranks. A `RankPartition` says which of its places belong to this rank, and a `RankSchedule` groups those into
/// batches. An `EpochTracker` decides which epoch and pass come next.
class ShardedSampler {
 public:
  /// The latest call of `set_epoch`. Loaders that share this sampler poll it, and notice a new call by `count`.
  struct EpochRequest {
    std::uint64_t count = 0;
    std::uint64_t epoch = 0;
  };

  ShardedSampler(std::unique_ptr<const OrderGenerator> generator, const RankOptions& options);

  const OrderGenerator::Traits& traits() const { return generator_->traits(); }
  const RankOptions& options() const { return options_; }
  Ranks ranks() const;
  /// Whether finishing an iteration starts the next epoch. It must not where ranks get uneven counts, because they
  /// could disagree on when an epoch has ended.
  bool epoch_may_advance() const;

  RankSchedule rank_schedule(const Position& start) const {
    return {global_order(start.order_key), traits().shuffles, start, ranks(), options_.tail};
  }

  void set_epoch(std::uint64_t epoch);
  EpochRequest epoch_request() const;

  /// The epochs of a sampler that is iterated directly. A loader has a tracker of its own.
  EpochTracker& epochs() { return epochs_; }

 private:
  std::shared_ptr<const GlobalOrder> global_order(const OrderKey& order_key) const;

  std::unique_ptr<const OrderGenerator> generator_;
  RankOptions options_;
  EpochTracker epochs_;

  mutable std::mutex mutex_;  // Guards the members below, and is not held while laying out or finding ranks.
  mutable std::optional<Ranks> ranks_;
  mutable OrderKey last_order_key_;
  mutable std::shared_ptr<const GlobalOrder> last_global_order_;
  EpochRequest epoch_request_;
};

/// Makes a ShardedSampler whose OrderGenerator is an `S`, constructed from `arguments`.
template <typename S, typename... Arguments>
std::shared_ptr<ShardedSampler> make_sharded(const RankOptions& options, Arguments&&... arguments) {
  return std::make_shared<ShardedSampler>(std::make_unique<const S>(std::forward<Arguments>(arguments)...), options);
}

}  // namespace dlfeed::samplers
