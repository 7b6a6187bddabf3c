#include "samplers/rank_schedule.h"

#include <algorithm>

namespace dlfeed::samplers {

RankSchedule::RankSchedule(const ShardedSampler& sampler, const Position& start, const Batching& batching)
    : global_(sampler.global_order(start.order_key)),
      start_(start),
      batching_(batching),
      partition_(sampler, order_to_divide(), *global_, start) {}

std::shared_ptr<const Order> RankSchedule::order_to_divide() const {
  if (!has_own_batches()) return global_->order;
  const bool drops_last = batching_.last_batch == LastBatch::kDrop && global_->rows_lacking != 0;
  return std::make_shared<Identity>(global_->batch_ends.size() - (drops_last ? 1 : 0));
}

bool RankSchedule::next_batch(std::vector<Row>& rows) {
  if (batches_given_ == batches()) return false;
  if (has_own_batches()) {
    read_own_batch(partition_.row(batches_given_++), rows);
    return true;
  }
  const std::uint64_t first = batches_given_++ * batching_.batch_size;
  rows.resize(batching_.last_batch == LastBatch::kPad ? batching_.batch_size
                                                      : std::min(batching_.batch_size, partition_.size() - first));
  partition_.read_rows(first, rows);
  return true;
}

void RankSchedule::read_own_batch(const Row& batch, std::vector<Row>& rows) const {
  const std::uint64_t begin = batch.index == 0 ? 0 : global_->batch_ends[batch.index - 1];
  const std::uint64_t end = global_->batch_ends[batch.index];
  const std::uint64_t samples = global_->order->size();
  const std::uint64_t fillers = end == samples && batching_.last_batch == LastBatch::kPad ? global_->rows_lacking : 0;
  rows.clear();
  for (std::uint64_t at = begin; at < end + fillers; ++at)
    rows.push_back({global_->order->index(at % samples), batch.place << 32 | rows.size(), batch.valid && at < end});
}

Position RankSchedule::position() const {
  Position reached = start_;
  reached.place = partition_.place_after(batches_given_ * (has_own_batches() ? 1 : batching_.batch_size));
  return reached;
}

std::uint64_t RankSchedule::batches() const {
  return has_own_batches() ? partition_.size() : batching_.batches_in(partition_.size());
}

bool RankSchedule::pads() const {
  const bool pads_last_batch = batching_.last_batch == LastBatch::kPad;
  if (has_own_batches()) return partition_.has_fillers() || (pads_last_batch && global_->rows_lacking != 0);
  const bool has_short_batch = partition_.most_slots() % batching_.batch_size != 0;
  if (pads_last_batch && (partition_.is_uneven() || has_short_batch) && batching_.batch_size > 1) return true;
  return partition_.has_fillers() && !(batching_.last_batch == LastBatch::kDrop && has_short_batch);
}

std::unique_ptr<Order> RankSchedule::indices(const ShardedSampler& sampler, const Position& start) {
  RankSchedule schedule(sampler, start, {1, LastBatch::kKeep});
  if (!schedule.has_own_batches()) return std::make_unique<RankPartition>(std::move(schedule.partition_));
  std::vector<std::uint64_t> all;
  for (std::vector<Row> rows; schedule.next_batch(rows);) {
    for (const Row& row : rows) all.push_back(row.index);
  }
  return std::make_unique<Listed<std::uint64_t>>(std::move(all));
}

}  // namespace dlfeed::samplers
