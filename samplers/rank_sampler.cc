#include "dlfeed/samplers.h"
#include "samplers/dealer.h"

namespace dlfeed {
namespace {

using samplers::Dealer;

// Without a loader nobody tells the batch size. Lengths are then grouped for this many rows, which also serves its
// divisors.
constexpr std::uint64_t kRowsWithoutLoader = 64;

/// Tells the calendar when it has been read to its end.
class Pass final : public Order {
 public:
  Pass(std::shared_ptr<Dealer> dealer, const samplers::Calendar::Start& start)
      : dealer_(std::move(dealer)), iteration_(start.iteration), order_(dealer_->hand(start.position).indices()) {}

  std::uint64_t size() const override { return order_->size(); }
  std::uint64_t index(std::uint64_t place) const override { return order_->index(place); }
  std::size_t read(std::uint64_t place, std::span<std::uint64_t> indices) const override {
    if (place >= size()) dealer_->calendar().end_iteration(iteration_);
    return order_->read(place, indices);
  }

 private:
  std::shared_ptr<Dealer> dealer_;
  std::uint64_t iteration_;
  std::unique_ptr<Order> order_;
};

}  // namespace

std::unique_ptr<Order> RankSampler::order(const OrderContext& context) const {
  return dealer_
      ->hand({.deal = {dealer_->options().seed, context.epoch, world_size(), kRowsWithoutLoader}, .pass = context.pass})
      .indices();
}

std::uint64_t RankSampler::size() const {
  const samplers::Position next = dealer_->calendar().next();
  return order({next.deal.epoch, next.pass})->size();
}

std::optional<std::uint64_t> RankSampler::epoch() const { return dealer_->calendar().next().deal.epoch; }

void RankSampler::set_epoch(std::uint64_t epoch) { dealer_->set_epoch(epoch); }

std::unique_ptr<Order> RankSampler::next_pass() {
  return std::make_unique<Pass>(
      dealer_, dealer_->calendar().begin_iteration(world_size(), kRowsWithoutLoader, dealer_->epoch_may_advance()));
}

std::uint64_t RankSampler::rank() const { return dealer_->ranks().rank; }

std::uint64_t RankSampler::world_size() const { return dealer_->ranks().world_size; }

}  // namespace dlfeed
