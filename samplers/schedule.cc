#include "samplers/schedule.h"

#include "core/fail.h"

namespace dlfeed::samplers {

Schedule::Schedule(std::unique_ptr<Order> order, const Batching& batching)
    : order_(std::move(order)), batching_(batching) {
  if (!order_) fail<ArgumentError>("The sampler gave no order.");
}

bool Schedule::next_batch(std::vector<Row>& rows) {
  if (ended_) return false;
  indices_.resize(batching_.batch_size);
  indices_.resize(order_->read(place_, indices_));
  ended_ = indices_.size() < batching_.batch_size;
  if (indices_.empty() || (ended_ && batching_.last_batch == LastBatch::kDrop)) return false;
  if (place_ == 0) first_indices_ = indices_;

  rows.clear();
  for (const std::uint64_t index : indices_) rows.push_back({index, place_++, true});
  for (std::size_t i = 0; batching_.last_batch == LastBatch::kPad && rows.size() < batching_.batch_size; ++i) {
    rows.push_back({first_indices_[i % first_indices_.size()], place_++, false});
  }
  return true;
}

}  // namespace dlfeed::samplers
