#include <numeric>
#include <random>

#include "core/fail.h"
#include "samplers/permutation.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed {
namespace samplers {
namespace {

// From here on PyTorch shuffles in another way.
constexpr std::uint64_t kTorchLimit = 214'748'364;

/// `torch.randperm`. The standard fixes what std::mt19937 gives.
std::vector<std::uint32_t> torch_permutation(std::uint64_t size, std::uint64_t seed) {
  std::mt19937 generator(static_cast<std::uint32_t>(seed));
  std::vector<std::uint32_t> indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  for (std::uint64_t i = 0; i + 1 < size; ++i) std::swap(indices[i], indices[i + generator() % (size - i)]);
  return indices;
}

class Plain final : public ShardedSampler {
 public:
  Plain(const RankOptions& ranks, Traits traits, bool like_torch)
      : ShardedSampler(std::move(traits), ranks), like_torch_(like_torch) {}

  GlobalOrder generate(const OrderKey& order_key) const override {
    const std::uint64_t size = traits().samples;
    if (!traits().shuffles) return {std::make_unique<Identity>(size)};
    if (like_torch_)
      return {std::make_unique<Listed<std::uint32_t>>(torch_permutation(size, order_key.seed + order_key.epoch))};
    return {std::make_unique<Permutation>(size, Rng{order_key.seed, order_key.epoch})};
  }

 private:
  bool like_torch_;
};

ShardedSampler::Traits distributed_traits(std::uint64_t size, const DistributedOptions& options) {
  if (options.shuffle && options.torch_compatible && size >= kTorchLimit) {
    fail<ArgumentError>("torch_compatible works for fewer than {} samples, and there are {}. Leave it out.",
                        kTorchLimit, size);
  }
  const char* const arguments = !options.shuffle           ? "shuffle=False"
                                : options.torch_compatible ? "torch_compatible=True"
                                                           : "";
  return {.identity = fmt::format("DistributedSampler({})", arguments), .samples = size, .shuffles = options.shuffle};
}

}  // namespace
}  // namespace samplers

DistributedSampler::DistributedSampler(Population samples, const RankOptions& ranks, const DistributedOptions& options)
    : RankSampler(std::make_shared<samplers::Plain>(ranks, samplers::distributed_traits(samples.size, options),
                                                    options.torch_compatible)) {}

DistributedRandomSampler::DistributedRandomSampler(Population samples, const RankOptions& ranks)
    : RankSampler(std::make_shared<samplers::Plain>(
          ranks,
          samplers::ShardedSampler::Traits{
              .identity = "DistributedRandomSampler()", .samples = samples.size, .epoch_may_advance = false},
          false)) {}

}  // namespace dlfeed
