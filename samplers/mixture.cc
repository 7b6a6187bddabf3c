#include <algorithm>
#include <cmath>

#include "core/checksum.h"
#include "core/fail.h"
#include "samplers/interleaving.h"
#include "samplers/permutation.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed {
namespace samplers {
namespace {

constexpr std::uint64_t kMostDraws = std::uint64_t{1} << 62;

/// Where each source starts in their concatenation, and then the size of that.
using SourceStarts = std::vector<std::uint64_t>;

/// The epochs are stretches of one endless order, so that a source's permutation goes on from one to the next.
class MixedOrder final : public Order {
 public:
  MixedOrder(SourceStarts starts, std::span<const double> weights, std::uint64_t size, const OrderKey& key)
      : starts_(std::move(starts)),
        sources_(weights, Rng{key.seed}),
        size_(size),
        first_(key.epoch * size % kMostDraws),
        seed_(key.seed) {}

  std::uint64_t size() const override { return size_; }

  std::uint64_t index(std::uint64_t place) const override {
    const auto [source, number] = sources_[first_ + place];
    const std::uint64_t samples = starts_[source + 1] - starts_[source];
    return starts_[source] + Feistel(samples, Rng{seed_, source, number / samples}).index(number % samples);
  }

  std::uint64_t place_of_rank(std::uint64_t first, std::uint64_t ranks, std::uint64_t rank) const {
    return sources_.place_of_rank(first_ + first, ranks, rank) - first_;
  }

 private:
  SourceStarts starts_;
  Interleaving sources_;
  std::uint64_t size_;
  std::uint64_t first_;
  std::uint64_t seed_;
};

class Mixed final : public ShardedSampler {
 public:
  Mixed(const RankOptions& ranks, const SourceStarts& starts, const std::vector<double>& weights, std::uint64_t draws)
      : ShardedSampler(
            {.identity = fmt::format(
                 "MixtureSampler(sources and weights #{:016x}, num_samples={})",
                 checksum(std::as_bytes(std::span(weights)), checksum(std::as_bytes(std::span(starts)))), draws),
             .samples = starts.back()},
            ranks),
        starts_(starts),
        weights_(weights),
        draws_(draws) {}

  GlobalOrder generate(const OrderKey& order_key) const override {
    const auto order = std::make_shared<MixedOrder>(starts_, weights_, draws_, order_key);
    return {.order = order, .place_of_rank = std::bind_front(&MixedOrder::place_of_rank, order)};
  }

 private:
  SourceStarts starts_;
  std::vector<double> weights_;
  std::uint64_t draws_;
};

std::shared_ptr<ShardedSampler> mixed(const std::vector<Population>& sources, const std::vector<double>& weights,
                                      const RankOptions& ranks, const MixtureOptions& options) {
  if (sources.empty() || weights.size() != sources.size())
    fail<ArgumentError>("MixtureSampler needs one or more sources and a weight for each, but has {} and {}.",
                        sources.size(), weights.size());
  SourceStarts starts = {0};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!(weights[i] >= 0) || !std::isfinite(weights[i]))
      fail<ArgumentError>("Weights must be finite and not negative, but weight {} is {}.", i, weights[i]);
    if (sources[i].size == 0) fail<ArgumentError>("Source {} of the mixture is empty. Leave it out.", i);
    if (!fits(starts.back(), sources[i].size, kMostDraws)) fail<ArgumentError>("A sampler takes up to 2^62 samples.");
    starts.push_back(starts.back() + sources[i].size);
  }
  if (std::ranges::max(weights) == 0) fail<ArgumentError>("All weights are 0, so nothing can be drawn.");
  const std::uint64_t draws = options.num_samples.value_or(starts.back());
  if (draws == 0 || draws > kMostDraws) fail<ArgumentError>("num_samples must be from 1 to 2^62, not {}.", draws);
  return std::make_shared<Mixed>(ranks, starts, weights, draws);
}

}  // namespace
}  // namespace samplers

MixtureSampler::MixtureSampler(const std::vector<Population>& sources, const std::vector<double>& weights,
                               const RankOptions& ranks, const MixtureOptions& options)
    : RankSampler(samplers::mixed(sources, weights, ranks, options)) {}

}  // namespace dlfeed
