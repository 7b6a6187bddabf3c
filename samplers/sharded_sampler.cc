#include "samplers/sharded_sampler.h"

#include "core/fail.h"

namespace dlfeed::samplers {
namespace {

// So that sums of places cannot overflow.
constexpr std::uint64_t kMostSamples = std::uint64_t{1} << 62;
constexpr std::uint64_t kMostRanks = std::uint64_t{1} << 31;

void check_ranks(std::optional<std::uint64_t> rank, std::optional<std::uint64_t> world_size) {
  if (world_size == 0U || world_size > kMostRanks) {
    fail<ArgumentError>("world_size must be from 1 to 2^31, not {}.", *world_size);
  }
  if (rank && world_size && *rank >= *world_size) {
    fail<ArgumentError>("The rank is {}, but must be less than the world_size, which is {}.", *rank, *world_size);
  }
}

}  // namespace

ShardedSampler::ShardedSampler(Traits traits, const RankOptions& options)
    : traits_(std::move(traits)), options_(options), epochs_({.order_key = {.seed = options.seed}}) {
  if (traits_.samples == 0) fail<ArgumentError>("The dataset is empty, so there is nothing to sample.");
  if (traits_.samples > kMostSamples) {
    fail<ArgumentError>("A sampler takes up to 2^62 samples, not {}.", traits_.samples);
  }
  check_ranks(options.rank, options.world_size);
  if (options.world_size == 1U || (options.rank && options.world_size)) {
    ranks_ = {options.rank.value_or(0), *options.world_size};
  }
}

Ranks ShardedSampler::ranks() const {
  std::unique_lock lock(mutex_);
  if (ranks_) return *ranks_;
  lock.unlock();

  std::optional<Ranks> found = find_ranks();
  if (!found && (options_.world_size || options_.rank > 0U)) {
    fail<ArgumentError>(
        "The sampler was given only one of rank and world_size, and no launcher tells the other. Give both.");
  }
  // A lone process is not remembered: its process group may be still to come, and then all ranks would take all
  // samples.
  if (!found) return {};
  found = {options_.rank.value_or(found->rank), options_.world_size.value_or(found->world_size)};
  check_ranks(found->rank, found->world_size);
  lock.lock();
  return *(ranks_ = found);
}

bool ShardedSampler::epoch_may_advance() const {
  return traits_.epoch_may_advance && (options_.tail != Tail::kExact || ranks().world_size == 1);
}

std::shared_ptr<const GlobalOrder> ShardedSampler::global_order(const OrderKey& order_key) const {
  std::unique_lock lock(mutex_);
  if (last_global_order_ && last_order_key_ == order_key) return last_global_order_;
  lock.unlock();
  auto made = std::make_shared<const GlobalOrder>(generate(order_key));
  lock.lock();
  last_order_key_ = order_key;
  return last_global_order_ = std::move(made);
}

void ShardedSampler::set_epoch(std::uint64_t epoch) {
  epochs_.set_epoch(epoch);
  const std::lock_guard lock(mutex_);
  epoch_request_ = {epoch_request_.count + 1, epoch};
}

ShardedSampler::EpochRequest ShardedSampler::epoch_request() const {
  const std::lock_guard lock(mutex_);
  return epoch_request_;
}

}  // namespace dlfeed::samplers
