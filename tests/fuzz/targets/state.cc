#include <numeric>

#include "loader/sampling.h"
#include "loader/state.h"
#include "tests/fuzz/target.h"
#include "tests/support/datasets.h"

namespace dlfeed::fuzz {
namespace {

constexpr std::uint64_t kSamples = 23;

class UsersSampler final : public Sampler {
  struct Backwards final : Order {
    std::uint64_t size() const override { return kSamples; }
    std::uint64_t index(std::uint64_t place) const override { return kSamples - 1 - place; }
  };

  std::unique_ptr<Order> order(const OrderContext& /*context*/) const override { return std::make_unique<Backwards>(); }
};

std::shared_ptr<Sampler> sampler_numbered(unsigned number, const RankOptions& ranks) {
  std::vector<std::uint64_t> lengths(kSamples);
  std::iota(lengths.begin(), lengths.end(), 1);
  switch (number % 8) {
    case 0:
      return std::make_shared<DistributedSampler>(kSamples, ranks);
    case 1:
      return std::make_shared<DistributedSampler>(kSamples, ranks, DistributedOptions{.torch_compatible = true});
    case 2:
      return std::make_shared<DistributedRandomSampler>(kSamples, ranks);
    case 3:
      return std::make_shared<WeightedSampler>(std::vector<double>(lengths.begin(), lengths.end()), ranks);
    case 4:
      return std::make_shared<BucketSampler>(lengths, ranks);
    case 5:
      return std::make_shared<BucketSampler>(lengths, ranks, BucketOptions{.max_tokens = 60, .multiple = 2});
    case 6:
      return std::make_shared<BlockSampler>(kSamples, ranks, BlockOptions{.block_size = 3, .window = 2});
    default:
      return std::make_shared<UsersSampler>();
  }
}

void finish_pass(detail::Sampling& sampling) {
  const samplers::EpochTracker::Start start = sampling.begin_iteration();
  const std::unique_ptr<samplers::BatchSchedule> schedule = sampling.schedule(start.position);
  std::uint64_t batches = 0;
  for (std::vector<samplers::Row> rows; schedule->next_batch(rows);) {
    expect(++batches <= kSamples && rows.size() <= kSamples, "a pass is no longer than the dataset");
    for (const samplers::Row& row : rows) expect(row.index < kSamples, "an index lies in the dataset");
    sampling.epochs().advance(start.iteration, schedule->position());
  }
  sampling.epochs().end_iteration(start.iteration);
}

}  // namespace

// Two bytes that choose the loader, and a state in which `$` stands for the name of its sampler.
bool state(Bytes input) {
  if (input.size() < 2) return false;
  [[maybe_unused]] static const WarningHandler outer = set_warning_handler([](const std::string& /*message*/) {});
  const unsigned setting = load<std::uint8_t>(input, 1);
  const std::uint64_t world_size = 1 + setting / 9 % 4;
  const RankOptions ranks = {.rank = world_size - 1, .world_size = world_size, .tail = static_cast<Tail>(setting % 3)};
  LoaderOptions options = {.batch_size = 4, .sampler = sampler_numbered(load<std::uint8_t>(input), ranks)};
  options.last_batch = static_cast<LastBatch>(setting / 3 % 3);
  detail::Sampling sampling(numbers(kSamples), options);

  std::string json(text_of(input.subspan(2)));
  const auto sharded = options.sampler->sharded();
  if (const std::size_t at = json.find('$'); at != std::string::npos)
    json.replace(at, 1, sharded ? sharded->traits().identity : options.sampler->name());
  try {
    sampling.load(json);
  } catch (const ArgumentError&) {
    return false;
  }
  const std::string saved = sampling.save();
  sampling.load(saved);
  expect(sampling.save() == saved, "a state that was saved loads as it was");
  finish_pass(sampling);
  finish_pass(sampling);
  return true;
}

}  // namespace dlfeed::fuzz
