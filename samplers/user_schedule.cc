#include "samplers/user_schedule.h"

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"

namespace dlfeed::samplers {
namespace {

constexpr std::uint64_t kPiece = 4096;

}  // namespace

UserSchedule::UserSchedule(std::unique_ptr<Order> order, const Position& start, const Ranks& ranks,
                           const Batching& batching)
    : order_(std::move(order)), start_(start), ranks_(ranks), batching_(batching) {
  if (!order_) fail<ArgumentError>("The sampler gave no order.");
}

void UserSchedule::read(std::uint64_t count) {
  // Piece by piece: `count` may be far more than the order has.
  for (indices_.clear(); indices_.size() < count && !ended_;) {
    const std::size_t before = indices_.size();
    const std::size_t wanted = std::min(count - before, kPiece);
    indices_.resize(before + wanted);
    const std::size_t given = order_->read(taken_, std::span(indices_).subspan(before));
    indices_.resize(before + given);
    taken_ += given;
    ended_ = given < wanted;
  }
  for (const std::uint64_t index : indices_) {
    checksum_ = chain_checksum(checksum_, index);
    if (first_indices_.size() < batching_.batch_size) first_indices_.push_back(index);
  }
}

void UserSchedule::replay() {
  const std::uint64_t skipped = start_.place / ranks_.world_size;
  while (taken_ < skipped && !ended_) read(std::min(kPiece, skipped - taken_));
  if (start_.delivered != 0 && start_.delivered != checksum_) {
    warn(
        "The sampler gives other indices than it did before the checkpoint, so the rest of this pass repeats some "
        "samples "
        "and misses others. Seed it by its epoch, or use one of dlfeed's samplers.");
  }
}

bool UserSchedule::next_batch(std::vector<Row>& rows) {
  if (taken_ == 0 && start_.place != 0 && !ended_) replay();
  if (ended_) return false;
  std::uint64_t local = taken_;
  const std::optional<std::size_t> own_rows = order_->rows_at(taken_);
  const LastBatch last_batch = own_rows ? LastBatch::kKeep : batching_.last_batch;
  read(own_rows.value_or(batching_.batch_size));
  if (indices_.empty() || (ended_ && last_batch == LastBatch::kDrop)) return false;

  const auto next_place = [&] { return local++ * ranks_.world_size + ranks_.rank; };
  rows.clear();
  for (const std::uint64_t index : indices_) rows.push_back({index, next_place(), true});
  for (std::size_t i = 0; last_batch == LastBatch::kPad && rows.size() < batching_.batch_size; ++i) {
    rows.push_back({first_indices_[i % first_indices_.size()], next_place(), false});
  }
  return true;
}

std::uint64_t UserSchedule::batches() const {
  const std::optional<std::uint64_t> own = order_->batches();
  return own ? *own : batching_.batches_in(order_->size());
}

Position UserSchedule::position() const {
  Position reached = start_;
  reached.place = taken_ * ranks_.world_size;
  reached.delivered = checksum_;
  return reached;
}

}  // namespace dlfeed::samplers
