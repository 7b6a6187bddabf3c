#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "dlfeed/opaque.h"

#pragma GCC visibility push(default)

namespace dlfeed {

/// The indices of one pass over a dataset. It never changes.
class Order {
 public:
  virtual ~Order() = default;

  virtual std::uint64_t size() const = 0;
  /// The sample at a position in the order. `place` is less than `size()`.
  virtual std::uint64_t index(std::uint64_t place) const = 0;

  /// Fills `indices` from `place` on, and returns how many there were: fewer only at the end. The loader reads through
  /// this alone, from front to back, so an order of unknown length can override it.
  virtual std::size_t read(std::uint64_t place, std::span<std::uint64_t> indices) const;

  /// An order that forms its own batches overrides `rows_at` and `batches`, and the loader's `batch_size` and
  /// `last_batch` then do not apply. `rows_at` gives the size of the batch that starts at `place`, or 0 at the end.
  virtual std::optional<std::size_t> rows_at(std::uint64_t /*place*/) const { return std::nullopt; }
  virtual std::optional<std::uint64_t> batches() const { return std::nullopt; }

  /// Replaces each place by its index. Override it where that is faster for many places at once.
  virtual void look_up(std::span<std::uint64_t> places) const;
};

struct OrderContext {
  std::uint64_t epoch = 0;
  /// Counts the iterations that began earlier in this epoch.
  std::uint64_t pass = 0;
};

/// Chooses which samples this rank's loader reads, and in which order. The loader calls a sampler of your own only on
/// the trainer's thread, and not before the first batch of an iteration or the loader's size is asked for.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// The same context must give the same order.
  virtual std::unique_ptr<Order> order(const OrderContext& context) const = 0;

  /// A sampler that keeps an epoch of its own gives it here, and the loader follows that.
  virtual std::optional<std::uint64_t> epoch() const { return std::nullopt; }
  /// The loader passes on its own `set_epoch`, and the epoch of a state that it loads.
  virtual void set_epoch(std::uint64_t /*epoch*/) {}

  /// Stored in a loader's state, which is refused where this differs.
  virtual std::string name() const { return "a user's sampler"; }

  /// The global order of all ranks, which a RankSampler has. With it a loader resumes on any number of ranks, and
  /// prefetches into the next epoch.
  virtual std::shared_ptr<samplers::ShardedSampler> sharded() const { return nullptr; }
};

}  // namespace dlfeed

#pragma GCC visibility pop
