#include "samplers/hand.h"

#include <algorithm>

namespace dlfeed::samplers {
namespace {

/// Calls `visit(i, turn, index)` for `count` of a share's turns, from `first` on.
template <typename Visit>
void for_each_turn(const Share& share, const Order& order, std::uint64_t first, std::size_t count, Visit visit) {
  const auto* const permutation = dynamic_cast<const Permutation*>(&order);
  std::array<Share::Turn, Share::kTurnsAtOnce> turns;
  std::array<std::uint64_t, Share::kTurnsAtOnce> indices;
  for (std::size_t done = 0; done < count; done += turns.size()) {
    const std::size_t some = std::min(turns.size(), count - done);
    share.read(first + done, std::span(turns).first(some));
    for (std::size_t i = 0; i < some; ++i)
      indices[i] = permutation != nullptr ? turns[i].source : order.index(turns[i].source);
    if (permutation != nullptr) permutation->look_up(std::span(indices).first(some));
    for (std::size_t i = 0; i < some; ++i) visit(done + i, turns[i], indices[i]);
  }
}

/// Rank r takes samples r, r + W, …, and cuts its batches from those.
class BySample final : public Schedule {
 public:
  BySample(const Hand& hand, const Batching& batching)
      : hand_(hand), share_(hand.share(hand.layout->order->size())), batching_(batching) {}

  bool next_batch(std::vector<Row>& rows) override {
    if (batches_given_ == batches()) return false;
    const std::uint64_t first = batches_given_++ * batching_.batch_size;
    rows.resize(batching_.last_batch == LastBatch::kPad ? batching_.batch_size
                                                        : std::min(batching_.batch_size, share_.turns() - first));
    for_each_turn(share_, *hand_.layout->order, first, rows.size(),
                  [&](std::size_t i, const Share::Turn& turn, std::uint64_t index) {
                    rows[i] = {index, turn.place, turn.valid};
                  });
    return true;
  }

  Position position() const override { return hand_.at(share_.place_after(batches_given_ * batching_.batch_size)); }
  std::uint64_t batches() const override { return batching_.batches_in(share_.turns()); }

  bool pads() const override {
    const std::uint64_t ranks = hand_.ranks.world_size;
    const bool is_uneven = share_.delivered() % ranks != 0;
    const bool has_short_batch = divide_up(share_.delivered(), ranks) % batching_.batch_size != 0;
    if (batching_.last_batch == LastBatch::kPad && (is_uneven || has_short_batch) && batching_.batch_size > 1) {
      return true;
    }
    return hand_.tail == Tail::kPad && is_uneven && !(batching_.last_batch == LastBatch::kDrop && has_short_batch);
  }

 private:
  Hand hand_;
  Share share_;
  Batching batching_;
  std::uint64_t batches_given_ = 0;
};

/// Rank r takes batches r, r + W, … of those that the sampler has cut.
class ByBatch final : public Schedule {
 public:
  ByBatch(const Hand& hand, LastBatch last_batch)
      : hand_(hand),
        layout_(*hand.layout),
        share_(hand.share(layout_.batch_ends.size() -
                          (last_batch == LastBatch::kDrop && layout_.rows_lacking != 0 ? 1 : 0))),
        padding_(last_batch == LastBatch::kPad ? layout_.rows_lacking : 0) {}

  bool next_batch(std::vector<Row>& rows) override {
    if (batches_given_ == batches()) return false;
    const Share::Turn turn = share_.turn(batches_given_++);
    const std::uint64_t begin = turn.source == 0 ? 0 : layout_.batch_ends[turn.source - 1];
    const std::uint64_t end = layout_.batch_ends[turn.source];
    const std::uint64_t samples = layout_.order->size();
    rows.clear();
    for (std::uint64_t at = begin; at < (end == samples ? end + padding_ : end); ++at) {
      rows.push_back({layout_.order->index(at % samples), turn.place << 32 | rows.size(), turn.valid && at < end});
    }
    return true;
  }

  Position position() const override { return hand_.at(share_.place_after(batches_given_)); }
  std::uint64_t batches() const override { return share_.turns(); }
  bool pads() const override {
    return padding_ != 0 || (hand_.tail == Tail::kPad && share_.delivered() % hand_.ranks.world_size != 0);
  }

 private:
  Hand hand_;
  const Layout& layout_;
  Share share_;
  std::uint64_t padding_;
  std::uint64_t batches_given_ = 0;
};

class SharedOrder final : public Order {
 public:
  explicit SharedOrder(const Hand& hand) : layout_(hand.layout), share_(hand.share(layout_->order->size())) {}

  std::uint64_t size() const override { return share_.turns(); }
  std::uint64_t index(std::uint64_t place) const override { return layout_->order->index(share_.turn(place).source); }

  std::size_t read(std::uint64_t place, std::span<std::uint64_t> indices) const override {
    const std::size_t count = std::min(indices.size(), size() - std::min(place, size()));
    for_each_turn(share_, *layout_->order, place, count,
                  [&](std::size_t i, const Share::Turn& /*turn*/, std::uint64_t index) { indices[i] = index; });
    return count;
  }

 private:
  std::shared_ptr<const Layout> layout_;
  Share share_;
};

}  // namespace

std::unique_ptr<Schedule> Hand::batches(const Batching& batching) const {
  if (layout->batch_ends.empty()) return std::make_unique<BySample>(*this, batching);
  return std::make_unique<ByBatch>(*this, batching.last_batch);
}

std::unique_ptr<Order> Hand::indices() const {
  if (layout->batch_ends.empty()) return std::make_unique<SharedOrder>(*this);
  std::vector<std::uint64_t> all;
  std::vector<Row> rows;
  for (ByBatch schedule(*this, LastBatch::kKeep); schedule.next_batch(rows);) {
    for (const Row& row : rows) all.push_back(row.index);
  }
  return std::make_unique<Listed<std::uint64_t>>(std::move(all));
}

}  // namespace dlfeed::samplers
