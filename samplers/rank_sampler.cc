#include "dlfeed/samplers.h"
#include "samplers/rank_schedule.h"

namespace dlfeed {
namespace {

using samplers::ShardedSampler;

// Without a loader nobody tells the batch size. Lengths are then grouped for this many rows, which also serves its
// divisors.
constexpr std::uint64_t kRowsWithoutLoader = 64;

/// The order of one iteration without a loader. Reading it to its end ends the iteration.
class Pass final : public Order {
 public:
  Pass(std::shared_ptr<ShardedSampler> sharded, const samplers::EpochTracker::Start& start)
      : sharded_(std::move(sharded)),
        iteration_(start.iteration),
        order_(samplers::RankSchedule::indices(*sharded_, start.position)) {}

  std::uint64_t size() const override { return order_->size(); }
  std::uint64_t index(std::uint64_t place) const override { return order_->index(place); }
  std::size_t read(std::uint64_t place, std::span<std::uint64_t> indices) const override {
    if (place >= size()) sharded_->epochs().end_iteration(iteration_);
    return order_->read(place, indices);
  }

 private:
  std::shared_ptr<ShardedSampler> sharded_;
  std::uint64_t iteration_;
  std::unique_ptr<Order> order_;
};

}  // namespace

std::unique_ptr<Order> RankSampler::order(const OrderContext& context) const {
  return samplers::RankSchedule::indices(
      *sharded_,
      {.order_key = {sharded_->options().seed, context.epoch, world_size(), kRowsWithoutLoader}, .pass = context.pass});
}

std::uint64_t RankSampler::size() const {
  const samplers::Position next = sharded_->epochs().next();
  return order({next.order_key.epoch, next.pass})->size();
}

std::optional<std::uint64_t> RankSampler::epoch() const { return sharded_->epochs().next().order_key.epoch; }

void RankSampler::set_epoch(std::uint64_t epoch) { sharded_->set_epoch(epoch); }

std::unique_ptr<Order> RankSampler::next_pass() {
  return std::make_unique<Pass>(
      sharded_, sharded_->epochs().begin_iteration(world_size(), kRowsWithoutLoader, sharded_->epoch_may_advance()));
}

std::uint64_t RankSampler::rank() const { return sharded_->ranks().rank; }

std::uint64_t RankSampler::world_size() const { return sharded_->ranks().world_size; }

}  // namespace dlfeed
