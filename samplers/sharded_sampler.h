#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/ranks.h"
#include "dlfeed/samplers.h"
#include "samplers/epoch_tracker.h"

namespace dlfeed::samplers {

/// The order in which all ranks together visit the samples of one epoch. It never changes, and is safe from many
/// threads.
struct GlobalOrder {
  std::shared_ptr<const Order> order;
  /// When a later pass reshuffles the order, it keeps runs of this many steps together. Use it where neighbouring
  /// samples belong together.
  std::uint64_t steps_together = 1;

  /// For a sampler that forms its own batches: where each batch ends in `order`. Ranks are then assigned whole batches,
  /// and a place counts batches.
  std::vector<std::uint64_t> batch_ends{};
  /// How many rows the last of `batch_ends` lacks of being a whole batch.
  std::uint64_t rows_lacking = 0;

  /// Set by an order that keeps shares in every stretch: which of the `ranks` places from `first` on a rank takes. A
  /// later pass of such an order is not reshuffled. It starts at another step, and wraps around.
  std::function<std::uint64_t(std::uint64_t first, std::uint64_t ranks, std::uint64_t rank)> place_of_rank{};
};

/// Of an order that goes through a few whole blocks of neighbouring samples at a time.
struct BlockShape {
  /// Block `n` starts at the sample `n * samples`.
  std::uint64_t samples;
  /// How many blocks are mixed at a time.
  std::uint64_t window;
};

/// The implementation of a RankSampler. A new sampler is one file with a subclass that implements `generate`. Safe from
/// any thread.
///
/// The parts of this folder fit together so: a `ShardedSampler` makes one `GlobalOrder` for an epoch, alike on all
/// ranks. A `RankPartition` is this rank's part of it, and a `RankSchedule` groups that into batches. An `EpochTracker`
/// decides which epoch and pass come next.
class ShardedSampler {
 public:
  struct Traits {
    /// The sampler's name and arguments. A checkpoint with another identity is refused.
    std::string identity;
    /// The size of the dataset.
    std::uint64_t samples;
    bool shuffles = true;
    /// Whether finishing an iteration starts the next epoch. If not, only `set_epoch` does.
    bool epoch_may_advance = true;
    /// A loader's batch size must be a multiple of this.
    std::uint64_t batch_multiple = 1;
    std::optional<BlockShape> blocks{};
  };

  /// The latest call of `set_epoch`. Loaders that share this sampler poll it, and notice a new call by `count`.
  struct EpochRequest {
    std::uint64_t count = 0;
    std::uint64_t epoch = 0;
  };

  ShardedSampler(Traits traits, const RankOptions& options);
  virtual ~ShardedSampler() = default;

  const Traits& traits() const { return traits_; }
  const RankOptions& options() const { return options_; }
  Ranks ranks() const;
  /// Whether finishing an iteration starts the next epoch. It must not where ranks get uneven counts, because they
  /// could disagree on when an epoch has ended.
  bool epoch_may_advance() const;

  /// Generates the order, unless it is the one that was last asked for.
  std::shared_ptr<const GlobalOrder> global_order(const OrderKey& order_key) const;

  void set_epoch(std::uint64_t epoch);
  EpochRequest epoch_request() const;

  /// The epochs of a sampler that is iterated directly. A loader has a tracker of its own.
  EpochTracker& epochs() { return epochs_; }

 private:
  virtual GlobalOrder generate(const OrderKey& order_key) const = 0;

  Traits traits_;
  RankOptions options_;
  EpochTracker epochs_;

  mutable std::mutex mutex_;  // Guards the members below, and is not held while generating or finding ranks.
  mutable std::optional<Ranks> ranks_;
  mutable OrderKey last_order_key_;
  mutable std::shared_ptr<const GlobalOrder> last_global_order_;
  EpochRequest epoch_request_;
};

}  // namespace dlfeed::samplers
