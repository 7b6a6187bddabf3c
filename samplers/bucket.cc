#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "samplers/permutation.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed {
namespace samplers {
namespace {

// Lengths are sorted as if each were up to this much longer, so that a sample meets other ones in each epoch.
constexpr double kJitter = 0.04;

using Indices = std::vector<std::uint64_t>;

ShardedSampler::Traits bucket_traits(const Indices& lengths, const BucketOptions& options) {
  if (options.multiple == 0) fail<ArgumentError>("`multiple` must be at least 1.");
  const auto longest = std::ranges::max_element(lengths);
  if (options.max_tokens && longest != lengths.end() &&
      std::max<std::uint64_t>(*longest, 1) > *options.max_tokens / options.multiple) {
    fail<ArgumentError>(
        "Sample {} has the length {}, and {} row(s) of that exceed max_tokens, {}. Raise it, or leave the sample out.",
        longest - lengths.begin(), *longest, options.multiple, *options.max_tokens);
  }
  const std::string cut =
      options.max_tokens ? fmt::format(", max_tokens={}, multiple={}", *options.max_tokens, options.multiple) : "";
  return {
      .identity = fmt::format("BucketSampler(lengths #{:016x}{})", checksum(std::as_bytes(std::span(lengths))), cut),
      .samples = lengths.size(),
      .batch_multiple = options.max_tokens ? 1 : options.multiple};
}

/// Sorts the samples by length, cuts that into groups, and shuffles the groups. With `max_tokens` a group is a batch.
/// Otherwise it is one step's batches of all ranks, so that no rank waits for another's longer ones.
class Bucketed final : public ShardedSampler {
 public:
  Bucketed(const RankOptions& ranks, Indices lengths, const BucketOptions& options)
      : ShardedSampler(bucket_traits(lengths, options), ranks), lengths_(std::move(lengths)), options_(options) {}

  GlobalOrder generate(const OrderKey& order_key) const override {
    Rng rng{order_key.seed, order_key.epoch};
    const std::uint64_t unit = options_.max_tokens ? options_.multiple : order_key.world_size * order_key.batch_size;
    const std::uint64_t left_over = lengths_.size() % unit;
    const Indices sorted = sort_by_length(left_over, rng);
    const Indices starts = group_starts(std::span(sorted).first(sorted.size() - left_over), unit);

    Indices order;
    Indices ends;
    order.reserve(sorted.size());
    const auto append = [&](std::uint64_t begin, std::uint64_t end) {
      order.insert(order.end(), sorted.data() + begin, sorted.data() + end);
      if (options_.max_tokens) ends.push_back(order.size());
    };
    const Permutation groups(starts.size() - 1, rng);
    for (std::uint64_t i = 0; i < groups.size(); ++i) append(starts[groups.index(i)], starts[groups.index(i) + 1]);
    if (left_over != 0) append(starts.back(), sorted.size());
    return {.order = std::make_unique<Listed<std::uint64_t>>(std::move(order)),
            .steps_together = options_.max_tokens ? 1 : order_key.batch_size,
            .batch_ends = std::move(ends),
            .rows_lacking = left_over == 0 ? 0 : unit - left_over};
  }

 private:
  /// The last `left_over` are chosen at random, and sorted apart: they may be dropped, and must not always be the
  /// longest.
  Indices sort_by_length(std::uint64_t left_over, Rng& rng) const {
    const Permutation shuffled(lengths_.size(), Rng{rng.next()});
    std::vector<std::pair<double, std::uint64_t>> keyed(lengths_.size());
    for (std::uint64_t place = 0; place < keyed.size(); ++place) {
      const std::uint64_t index = shuffled.index(place);
      keyed[place] = {(static_cast<double>(lengths_[index]) + 0.5) * rng.uniform(1, 1 + kJitter), index};
    }
    const auto rest = keyed.end() - static_cast<std::ptrdiff_t>(left_over);
    std::sort(keyed.begin(), rest);
    std::sort(rest, keyed.end());
    Indices indices(keyed.size());
    std::ranges::transform(keyed, indices.begin(), [](const auto& entry) { return entry.second; });
    return indices;
  }

  /// With the end of the last group as one more.
  Indices group_starts(std::span<const std::uint64_t> sorted, std::uint64_t unit) const {
    Indices starts;
    std::uint64_t longest = 0;
    for (std::uint64_t at = 0; at < sorted.size(); at += unit) {
      std::uint64_t longest_here = 1;
      for (const std::uint64_t index : sorted.subspan(at, unit)) longest_here = std::max(longest_here, lengths_[index]);
      longest = std::max(longest, longest_here);
      if (starts.empty() || at + unit - starts.back() > options_.max_tokens.value_or(0) / longest) {
        starts.push_back(at);
        longest = longest_here;
      }
    }
    starts.push_back(sorted.size());
    return starts;
  }

  Indices lengths_;
  BucketOptions options_;
};

}  // namespace
}  // namespace samplers

BucketSampler::BucketSampler(std::vector<std::uint64_t> lengths, const RankOptions& ranks, const BucketOptions& options)
    : RankSampler(std::make_shared<samplers::Bucketed>(ranks, std::move(lengths), options)) {}

}  // namespace dlfeed
