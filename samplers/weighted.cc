#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/checksum.h"
#include "core/fail.h"
#include "dlfeed/random.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed {
namespace samplers {
namespace {

/// For each sample, the share of all weight that lies at or before it. The last is 1.
using Thresholds = std::vector<double>;

Thresholds thresholds_of(std::span<const double> weights) {
  Thresholds thresholds;
  thresholds.reserve(weights.size());
  double sum = 0;
  for (const double weight : weights) {
    if (!(weight >= 0) || !std::isfinite(sum += weight)) {
      fail<ArgumentError>("Weights must be finite and not negative, but weight {} is {}.", thresholds.size(), weight);
    }
    thresholds.push_back(sum);
  }
  if (!weights.empty() && sum == 0) fail<ArgumentError>("All weights are 0, so nothing can be drawn.");
  for (double& threshold : thresholds) threshold /= sum;
  return thresholds;
}

class Draws final : public Order {
 public:
  Draws(std::shared_ptr<const Thresholds> thresholds, std::uint64_t size, std::uint64_t key)
      : thresholds_(std::move(thresholds)), size_(size), key_(key) {}

  std::uint64_t size() const override { return size_; }
  std::uint64_t index(std::uint64_t place) const override {
    return std::ranges::upper_bound(*thresholds_, Rng{key_, place}.uniform()) - thresholds_->begin();
  }

 private:
  std::shared_ptr<const Thresholds> thresholds_;
  std::uint64_t size_;
  std::uint64_t key_;
};

class Weighted final : public ShardedSampler {
 public:
  Weighted(const RankOptions& ranks, std::span<const double> weights, std::uint64_t draws)
      : ShardedSampler({.identity = fmt::format("WeightedSampler(weights #{:016x}, num_samples={})",
                                                checksum(std::as_bytes(weights)), draws),
                        .samples = weights.size()},
                       ranks),
        thresholds_(std::make_shared<const Thresholds>(thresholds_of(weights))),
        draws_(draws) {
    if (!weights.empty() && (draws == 0 || draws >> 62 != 0)) {
      fail<ArgumentError>("num_samples must be from 1 to 2^62, not {}.", draws);
    }
  }

  GlobalOrder generate(const OrderKey& order_key) const override {
    return {std::make_unique<Draws>(thresholds_, draws_, Rng{order_key.seed, order_key.epoch}.next())};
  }

 private:
  std::shared_ptr<const Thresholds> thresholds_;
  std::uint64_t draws_;
};

}  // namespace
}  // namespace samplers

WeightedSampler::WeightedSampler(std::span<const double> weights, const RankOptions& ranks,
                                 const WeightedOptions& options)
    : RankSampler(std::make_shared<samplers::Weighted>(ranks, weights, options.num_samples.value_or(weights.size()))) {}

WeightedSampler WeightedSampler::balanced(std::span<const std::int64_t> labels, const RankOptions& ranks,
                                          const WeightedOptions& options) {
  std::unordered_map<std::int64_t, double> counts;
  for (const std::int64_t label : labels) ++counts[label];
  std::vector<double> weights(labels.size());
  std::ranges::transform(labels, weights.begin(), [&](std::int64_t label) { return 1 / counts[label]; });
  return WeightedSampler(weights, ranks, options);
}

}  // namespace dlfeed
