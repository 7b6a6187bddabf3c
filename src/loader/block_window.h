#pragma once

#include <deque>
#include <map>

#include "loader/read_group.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed::detail {

/// The blocks that BlockSampler is mixing, for a remote store, where each is read as one. A block lives until it has
/// left the window and its rows are made, so up to two windows are in memory. ReadAhead's mutex guards it.
class BlockWindow {
 public:
  /// The most bytes in a window. With larger blocks, each sample is read by itself.
  static constexpr std::uint64_t kMostBytes = std::uint64_t{512} << 20;
  /// How a block's reads are merged: across whatever lies among its samples.
  static constexpr StorageTraits kMerging = {.widest_gap = std::uint64_t{256} << 10, .largest_merged = kMostBytes};

  BlockWindow(std::shared_ptr<const PipelineConfig> config, samplers::BlockShape shape)
      : config_(std::move(config)), shape_(shape) {}

  /// Whether blocks of samples that each need these reads can be read whole.
  bool suits(const PlannedReads& of_sample) const;
  std::uint64_t samples() const { return shape_.samples * shape_.window; }
  const BufferPool& pool() const { return *pool_; }

  /// The block of a batch's row, and whether it is new, and so has yet to be located.
  std::pair<ReadGroupPtr, bool> block_of(const ScheduledBatch& batch, std::size_t row);
  void clear();

 private:
  std::shared_ptr<const PipelineConfig> config_;
  samplers::BlockShape shape_;
  std::shared_ptr<BufferPool> pool_ = std::make_shared<BufferPool>(3 * kMostBytes);
  /// Of the pass that the blocks are for.
  std::uint64_t draw_key_ = 0;
  /// By their first samples.
  std::map<std::uint64_t, ReadGroupPtr> blocks_;
  std::deque<std::uint64_t> by_age_;
};

}  // namespace dlfeed::detail
