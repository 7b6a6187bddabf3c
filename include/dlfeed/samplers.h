#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dlfeed/dataset.h"
#include "dlfeed/sampler.h"

#pragma GCC visibility push(default)

/// The built-in samplers. Each makes one global order for an epoch, alike on all ranks, and rank r takes its places r,
/// r + W, … Constructors throw ArgumentError for arguments that cannot work.
namespace dlfeed {

/// What to do when the number of samples is not a multiple of the number of ranks.
enum class Tail : std::uint8_t {
  kPad,    ///< Fillers from the start of the order give all ranks the same count.
  kDrop,   ///< The last places are left out.
  kExact,  ///< Counts may differ by one.
};

/// A dataset, or its size.
struct Population {
  Population(std::uint64_t samples) : size(samples) {}
  Population(const Dataset& of) : size(of.size()), dataset(&of) {}
  template <typename D>
  Population(const std::shared_ptr<D>& of) : Population(*of) {}

  std::uint64_t size;
  const Dataset* dataset = nullptr;
};

/// The options that all built-in samplers take.
struct RankOptions {
  /// It must be the same on all ranks.
  std::uint64_t seed = 0;
  /// If not given, the rank and the world size come from torchrun, Open MPI or Slurm at first use. Without a launcher
  /// they are 0 and 1.
  std::optional<std::uint64_t> rank{};
  std::optional<std::uint64_t> world_size{};
  Tail tail = Tail::kPad;
};

/// The base of the built-in samplers. It is safe from many threads, and loaders may share one: each keeps its own
/// position.
class RankSampler : public Sampler {
 public:
  /// This rank's indices, fillers among them.
  std::unique_ptr<Order> order(const OrderContext& context) const override;
  /// The number of indices that this rank gets in the sampler's current epoch.
  std::uint64_t size() const;

  /// The epoch of `next_pass`. A loader that has advanced by itself may be further.
  std::optional<std::uint64_t> epoch() const override;
  /// Also moves each loader that has this sampler.
  void set_epoch(std::uint64_t epoch) override;

  /// For use without a loader: a new order at each call, by a loader's rules. Reading it to its end ends the iteration.
  std::unique_ptr<Order> next_pass();

  std::uint64_t rank() const;
  std::uint64_t world_size() const;

  std::shared_ptr<samplers::ShardedSampler> sharded() const override { return sharded_; }

 protected:
  explicit RankSampler(std::shared_ptr<samplers::ShardedSampler> sharded) : sharded_(std::move(sharded)) {}

 private:
  std::shared_ptr<samplers::ShardedSampler> sharded_;
};

struct DistributedOptions {
  bool shuffle = true;
  /// The indices of PyTorch's DistributedSampler, at its cost: memory and time for all samples, each epoch.
  bool torch_compatible = false;
};

/// A permutation that is computed place by place, in constant memory.
class DistributedSampler final : public RankSampler {
 public:
  explicit DistributedSampler(Population samples, const RankOptions& ranks = {},
                              const DistributedOptions& options = {});
};

/// A DistributedSampler whose epoch moves only by `set_epoch`. Until then a rank keeps its subset, and each pass
/// reshuffles it.
class DistributedRandomSampler final : public RankSampler {
 public:
  explicit DistributedRandomSampler(Population samples, const RankOptions& ranks = {});
};

struct WeightedOptions {
  /// The number of draws in an epoch, for all ranks together. By default one for each weight.
  std::optional<std::uint64_t> num_samples{};
};

/// Draws with replacement, each sample in proportion to its weight.
class WeightedSampler final : public RankSampler {
 public:
  explicit WeightedSampler(std::span<const double> weights, const RankOptions& ranks = {},
                           const WeightedOptions& options = {});

  /// Every label is drawn equally often.
  static WeightedSampler balanced(std::span<const std::int64_t> labels, const RankOptions& ranks = {},
                                  const WeightedOptions& options = {});
};

struct MixtureOptions {
  /// The number of draws in an epoch, for all ranks together. By default the sum of the sources' sizes.
  std::optional<std::uint64_t> num_samples{};
};

/// Indices into the `concat` of the sources, which have the shares of `weights` in every stretch of the order. Each
/// source goes through a whole permutation before it repeats, across epochs. It takes constant memory. The ranks take
/// each W places in changing turns, so that each rank gets the shares too.
class MixtureSampler final : public RankSampler {
 public:
  MixtureSampler(const std::vector<Population>& sources, const std::vector<double>& weights,
                 const RankOptions& ranks = {}, const MixtureOptions& options = {});
};

struct BucketOptions {
  /// Bounds a batch's rows times its longest length, in place of the loader's batch size.
  std::optional<std::uint64_t> max_tokens{};
  /// A batch's size is a multiple of this, except for the last batch, to which `LastBatch` applies.
  std::uint64_t multiple = 1;
};

/// Batches of similar length, which need little padding, in random order.
class BucketSampler final : public RankSampler {
 public:
  explicit BucketSampler(std::vector<std::uint64_t> lengths, const RankOptions& ranks = {},
                         const BucketOptions& options = {});
};

struct BlockOptions {
  /// Neighbouring samples in a block; by default what the dataset reads well in one piece.
  std::optional<std::uint64_t> block_size{};
  /// Blocks that a rank shuffles together. More mix better, and need a larger cache. By default 64, or as many
  /// as the dataset can keep decompressed.
  std::optional<std::uint64_t> window{};
};

/// Shuffles blocks, assigns them to ranks, and shuffles within a window of blocks: for storage that is slow to seek.
class BlockSampler final : public RankSampler {
 public:
  explicit BlockSampler(Population samples, const RankOptions& ranks = {}, const BlockOptions& options = {});
};

}  // namespace dlfeed

#pragma GCC visibility pop
