#include "samplers/rank_schedule.h"

#include <algorithm>

namespace dlfeed::samplers {
namespace {

/// Calls `visit(i, slot, index)` for `count` of a partition's slots, from `first` on.
template <typename Visit>
void for_each_slot(const RankPartition& partition, const Order& order, std::uint64_t first, std::size_t count,
                   Visit visit) {
  const auto* const permutation = dynamic_cast<const Permutation*>(&order);
  std::array<RankPartition::Slot, RankPartition::kSlotsAtOnce> slots;
  std::array<std::uint64_t, RankPartition::kSlotsAtOnce> indices;
  for (std::size_t done = 0; done < count; done += slots.size()) {
    const std::size_t some = std::min(slots.size(), count - done);
    partition.read(first + done, std::span(slots).first(some));
    for (std::size_t i = 0; i < some; ++i)
      indices[i] = permutation != nullptr ? slots[i].source : order.index(slots[i].source);
    if (permutation != nullptr) permutation->look_up(std::span(indices).first(some));
    for (std::size_t i = 0; i < some; ++i) visit(done + i, slots[i], indices[i]);
  }
}

/// Rank r takes samples r, r + W, …, and cuts its batches from those.
class BySample final : public BatchSchedule {
 public:
  BySample(const RankSchedule& rank_schedule, const Batching& batching)
      : rank_schedule_(rank_schedule),
        partition_(rank_schedule.partition(rank_schedule.global_order->order->size())),
        batching_(batching) {}

  bool next_batch(std::vector<Row>& rows) override {
    if (batches_given_ == batches()) return false;
    const std::uint64_t first = batches_given_++ * batching_.batch_size;
    rows.resize(batching_.last_batch == LastBatch::kPad ? batching_.batch_size
                                                        : std::min(batching_.batch_size, partition_.slots() - first));
    for_each_slot(partition_, *rank_schedule_.global_order->order, first, rows.size(),
                  [&](std::size_t i, const RankPartition::Slot& slot, std::uint64_t index) {
                    rows[i] = {index, slot.place, slot.valid};
                  });
    return true;
  }

  Position position() const override {
    return rank_schedule_.at(partition_.place_after(batches_given_ * batching_.batch_size));
  }
  std::uint64_t batches() const override { return batching_.batches_in(partition_.slots()); }

  bool pads() const override {
    const std::uint64_t ranks = rank_schedule_.ranks.world_size;
    const bool is_uneven = partition_.delivered() % ranks != 0;
    const bool has_short_batch = divide_up(partition_.delivered(), ranks) % batching_.batch_size != 0;
    if (batching_.last_batch == LastBatch::kPad && (is_uneven || has_short_batch) && batching_.batch_size > 1) {
      return true;
    }
    return rank_schedule_.tail == Tail::kPad && is_uneven &&
           !(batching_.last_batch == LastBatch::kDrop && has_short_batch);
  }

 private:
  RankSchedule rank_schedule_;
  RankPartition partition_;
  Batching batching_;
  std::uint64_t batches_given_ = 0;
};

/// Rank r takes batches r, r + W, … of those that the sampler has cut.
class ByBatch final : public BatchSchedule {
 public:
  ByBatch(const RankSchedule& rank_schedule, LastBatch last_batch)
      : rank_schedule_(rank_schedule),
        global_order_(*rank_schedule.global_order),
        partition_(
            rank_schedule.partition(global_order_.batch_ends.size() -
                                    (last_batch == LastBatch::kDrop && global_order_.rows_lacking != 0 ? 1 : 0))),
        padding_(last_batch == LastBatch::kPad ? global_order_.rows_lacking : 0) {}

  bool next_batch(std::vector<Row>& rows) override {
    if (batches_given_ == batches()) return false;
    const RankPartition::Slot slot = partition_.slot(batches_given_++);
    const std::uint64_t begin = slot.source == 0 ? 0 : global_order_.batch_ends[slot.source - 1];
    const std::uint64_t end = global_order_.batch_ends[slot.source];
    const std::uint64_t samples = global_order_.order->size();
    rows.clear();
    for (std::uint64_t at = begin; at < (end == samples ? end + padding_ : end); ++at) {
      rows.push_back(
          {global_order_.order->index(at % samples), slot.place << 32 | rows.size(), slot.valid && at < end});
    }
    return true;
  }

  Position position() const override { return rank_schedule_.at(partition_.place_after(batches_given_)); }
  std::uint64_t batches() const override { return partition_.slots(); }
  bool pads() const override {
    return padding_ != 0 ||
           (rank_schedule_.tail == Tail::kPad && partition_.delivered() % rank_schedule_.ranks.world_size != 0);
  }

 private:
  RankSchedule rank_schedule_;
  const GlobalOrder& global_order_;
  RankPartition partition_;
  std::uint64_t padding_;
  std::uint64_t batches_given_ = 0;
};

class RankOrder final : public Order {
 public:
  explicit RankOrder(const RankSchedule& rank_schedule)
      : global_order_(rank_schedule.global_order), partition_(rank_schedule.partition(global_order_->order->size())) {}

  std::uint64_t size() const override { return partition_.slots(); }
  std::uint64_t index(std::uint64_t place) const override {
    return global_order_->order->index(partition_.slot(place).source);
  }

  std::size_t read(std::uint64_t place, std::span<std::uint64_t> indices) const override {
    const std::size_t count = std::min(indices.size(), size() - std::min(place, size()));
    for_each_slot(partition_, *global_order_->order, place, count,
                  [&](std::size_t i, const RankPartition::Slot& /*slot*/, std::uint64_t index) { indices[i] = index; });
    return count;
  }

 private:
  std::shared_ptr<const GlobalOrder> global_order_;
  RankPartition partition_;
};

}  // namespace

std::unique_ptr<BatchSchedule> RankSchedule::batches(const Batching& batching) const {
  if (global_order->batch_ends.empty()) return std::make_unique<BySample>(*this, batching);
  return std::make_unique<ByBatch>(*this, batching.last_batch);
}

std::unique_ptr<Order> RankSchedule::indices() const {
  if (global_order->batch_ends.empty()) return std::make_unique<RankOrder>(*this);
  std::vector<std::uint64_t> all;
  std::vector<Row> rows;
  for (ByBatch schedule(*this, LastBatch::kKeep); schedule.next_batch(rows);) {
    for (const Row& row : rows) all.push_back(row.index);
  }
  return std::make_unique<Listed<std::uint64_t>>(std::move(all));
}

}  // namespace dlfeed::samplers
