#pragma once

#include "samplers/rank_partition.h"

namespace dlfeed::samplers {

/// One rank's batches of a global order, from `start` on. Starting in the middle costs no more than starting at the
/// beginning.
///
/// Rank r takes samples r, r + W, … and groups them into batches. Where the sampler forms its own batches, it takes
/// batches r, r + W, … instead.
class RankSchedule final : public BatchSchedule {
 public:
  RankSchedule(const ShardedSampler& sampler, const Position& start, const Batching& batching);

  bool next_batch(std::vector<Row>& rows) override;
  Position position() const override;
  std::uint64_t batches() const override;
  bool pads() const override;

  /// The rank's indices with no batching, for a sampler that is iterated without a loader.
  static std::unique_ptr<Order> indices(const ShardedSampler& sampler, const Position& start);

 private:
  bool has_own_batches() const { return !global_->batch_ends.empty(); }
  /// The order that the ranks divide: that of the samples, or the numbers of the sampler's own batches.
  std::shared_ptr<const Order> order_to_divide() const;
  void read_own_batch(const Row& batch, std::vector<Row>& rows) const;

  std::shared_ptr<const GlobalOrder> global_;
  Position start_;
  Batching batching_;
  RankPartition partition_;
  std::uint64_t batches_given_ = 0;
};

}  // namespace dlfeed::samplers
