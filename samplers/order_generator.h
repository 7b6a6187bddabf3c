#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dlfeed/sampler.h"
#include "samplers/position.h"

namespace dlfeed::samplers {

/// The order in which all ranks together visit the samples of one epoch. It never changes, and is safe from many
/// threads.
struct GlobalOrder {
  std::unique_ptr<const Order> order;
  /// When a later pass reshuffles the order, it keeps runs of this many steps together. Use it where neighbouring
  /// samples belong together.
  std::uint64_t steps_together = 1;

  /// For a sampler that forms its own batches: where each batch ends in `order`. Ranks are then assigned whole batches,
  /// and a place counts batches.
  std::vector<std::uint64_t> batch_ends{};
  /// How many rows the last of `batch_ends` lacks of being a whole batch.
  std::uint64_t rows_lacking = 0;
};

/// The only part in which the built-in samplers differ: it makes the global order for an epoch. A new sampler is one
/// file with a subclass of this.
class OrderGenerator {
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
  };

  explicit OrderGenerator(Traits traits) : traits_(std::move(traits)) {}
  virtual ~OrderGenerator() = default;

  virtual GlobalOrder generate(const OrderKey& order_key) const = 0;

  const Traits& traits() const { return traits_; }

 private:
  Traits traits_;
};

}  // namespace dlfeed::samplers
