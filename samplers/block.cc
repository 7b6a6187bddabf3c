#include <algorithm>

#include "core/fail.h"
#include "samplers/permutation.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed {
namespace samplers {
namespace {

/// The blocks lie end to end in random order, and each rank takes a stretch of that row. So a rank gets whole blocks,
/// but for one at each end, and all get the counts that any other sampler gives them.
class BlockOrder final : public Order {
 public:
  BlockOrder(std::uint64_t size, std::uint64_t block_size, std::uint64_t window, std::uint64_t ranks, Rng rng)
      : size_(size),
        block_size_(block_size),
        window_(window),
        ranks_(ranks),
        key_(rng.next()),
        short_slot_(rng.below(size / block_size + 1)),
        whole_blocks_(size / block_size, rng) {}

  std::uint64_t size() const override { return size_; }

  std::uint64_t index(std::uint64_t place) const override {
    const std::uint64_t rank = place % ranks_;
    const std::uint64_t unshuffled = stretch_start(rank) + place / ranks_;
    const std::uint64_t first_slot = slot_at(unshuffled) / window_ * window_;
    const std::uint64_t begin = std::max(slot_start(first_slot), stretch_start(rank));
    const std::uint64_t end = std::min(slot_start(first_slot + window_), stretch_start(rank + 1));
    const std::uint64_t in_row = begin + Feistel(end - begin, Rng{key_, begin}).index(unshuffled - begin);

    const std::uint64_t slot = slot_at(in_row);
    const std::uint64_t block =
        slot == short_slot_ ? whole_blocks_.size() : whole_blocks_.index(slot < short_slot_ ? slot : slot - 1);
    return block * block_size_ + in_row - slot_start(slot);
  }

 private:
  std::uint64_t stretch_start(std::uint64_t rank) const {
    return rank * (size_ / ranks_) + std::min(rank, size_ % ranks_);
  }

  // The dataset's last block, which is short or empty, lies in `short_slot_`.
  std::uint64_t slot_start(std::uint64_t slot) const {
    return slot <= short_slot_ ? slot * block_size_ : (slot - 1) * block_size_ + size_ % block_size_;
  }
  std::uint64_t slot_at(std::uint64_t in_row) const {
    return in_row < slot_start(short_slot_ + 1) ? in_row / block_size_
                                                : (in_row - size_ % block_size_) / block_size_ + 1;
  }

  std::uint64_t size_;
  std::uint64_t block_size_;
  std::uint64_t window_;
  std::uint64_t ranks_;
  std::uint64_t key_;
  std::uint64_t short_slot_;
  Permutation whole_blocks_;
};

BlockShape shape_within(std::uint64_t size, std::uint64_t block_size, std::uint64_t window) {
  if (block_size == 0 || window == 0) fail<ArgumentError>("block_size and window must be at least 1.");
  const std::uint64_t samples = std::min(block_size, std::max<std::uint64_t>(size, 1));
  return {samples, std::min(window, size / samples + 1)};
}

class Blocked final : public ShardedSampler {
 public:
  Blocked(const RankOptions& ranks, std::uint64_t size, std::uint64_t block_size, std::uint64_t window)
      : ShardedSampler({.identity = fmt::format("BlockSampler(block_size={}, window={})", block_size, window),
                        .samples = size,
                        .blocks = shape_within(size, block_size, window)},
                       ranks) {}

  GlobalOrder generate(const OrderKey& order_key) const override {
    const auto [block_size, window] = *traits().blocks;
    return {.order = std::make_unique<BlockOrder>(traits().samples, block_size, window, order_key.world_size,
                                                  Rng{order_key.seed, order_key.epoch}),
            .steps_together = block_size * window};
  }
};

std::shared_ptr<ShardedSampler> block_sharded(const Population& samples, const RankOptions& ranks,
                                              const BlockOptions& options) {
  constexpr std::uint64_t kFewestBlocks = 256;
  constexpr std::uint64_t kWindow = 64;
  const Blocks blocks = samples.dataset != nullptr ? samples.dataset->blocks() : Blocks();
  // A small dataset gets small blocks, or a rank would see much the same samples in each epoch. But a part of a costly
  // block costs as much as all of it.
  const std::uint64_t size =
      blocks.most_at_once ? blocks.samples : std::min(blocks.samples, samples.size / kFewestBlocks);
  return std::make_shared<Blocked>(
      ranks, samples.size, options.block_size.value_or(std::max<std::uint64_t>(size, 1)),
      options.window.value_or(std::clamp<std::uint64_t>(blocks.most_at_once.value_or(kWindow), 1, kWindow)));
}

}  // namespace
}  // namespace samplers

BlockSampler::BlockSampler(Population samples, const RankOptions& ranks, const BlockOptions& options)
    : RankSampler(samplers::block_sharded(samples, ranks, options)) {}

}  // namespace dlfeed
