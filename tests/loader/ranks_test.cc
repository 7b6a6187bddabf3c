// Seeded property tests of all samplers, with a loader for each rank.

#include <algorithm>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"

using namespace dlfeed;

namespace {

enum class Sort : std::uint8_t {
  kShuffled,
  kInOrder,
  kLikeTorch,
  kRandom,
  kWeighted,
  kBucket,
  kTokens,
  kBlock,
  kCount
};

struct Setting {
  explicit Setting(std::uint64_t of_seed)
      : seed(of_seed), sort(static_cast<Sort>(seed % static_cast<int>(Sort::kCount))), rng{seed} {
    size = 1 + rng.below(rng.chance(0.3) ? 8 : 150);
    tail = static_cast<Tail>(rng.below(3));
    last_batch = static_cast<LastBatch>(rng.below(3));
    for (std::uint64_t i = 0; i < size; ++i) lengths.push_back(rng.below(30));
    multiple = 1 + rng.below(3);
    block = {1 + rng.below(9), 1 + rng.below(4)};
    regroup();
  }

  void regroup() {
    ranks = 1 + rng.below(7);
    batch_size = 1 + rng.below(6);
  }

  std::shared_ptr<RankSampler> sampler(std::uint64_t rank, std::uint64_t sampler_seed) const {
    const RankOptions options = {sampler_seed, rank, ranks, tail};
    switch (sort) {
      case Sort::kRandom:
        return std::make_shared<DistributedRandomSampler>(size, options);
      case Sort::kWeighted:
        return std::make_shared<WeightedSampler>(std::vector<double>(size, 1), options);
      case Sort::kBucket:
        return std::make_shared<BucketSampler>(lengths, options);
      case Sort::kTokens:
        return std::make_shared<BucketSampler>(lengths, options, BucketOptions{100, multiple});
      case Sort::kBlock:
        return std::make_shared<BlockSampler>(size, options, block);
      default:
        return std::make_shared<DistributedSampler>(
            size, options, DistributedOptions{sort != Sort::kInOrder, sort == Sort::kLikeTorch});
    }
  }

  /// Its `x` is a draw. `other_seeds` are for a state to replace.
  Loader loader(std::uint64_t rank, bool other_seeds = false, std::size_t workers = 0) const {
    const auto draw = [](TransformContext& context) {
      context.set(Value::scalar(static_cast<std::int64_t>(context.rng.next()), context.scratch));
    };
    return Loader(numbers(size), {.batch_size = batch_size,
                                  .sampler = sampler(rank, other_seeds ? 99 : seed),
                                  .seed = other_seeds ? 98 : seed + 1,
                                  .transforms = {{"x", {draw}}},
                                  .fields = {"x", "_index", "_valid"},
                                  .num_workers = workers,
                                  .last_batch = last_batch});
  }

  std::vector<Loader> loaders(bool other_seeds = false) const {
    std::vector<Loader> all;
    all.reserve(ranks);
    for (std::uint64_t rank = 0; rank < ranks; ++rank) all.push_back(loader(rank, other_seeds));
    return all;
  }

  std::uint64_t seed;
  Sort sort;
  Rng rng;
  std::uint64_t size;
  Tail tail;
  LastBatch last_batch;
  std::vector<std::uint64_t> lengths;
  std::uint64_t multiple;
  BlockOptions block;
  std::uint64_t ranks = 1;
  std::size_t batch_size = 1;
};

/// What was delivered, without fillers. A draw tells a place from all others, also where an index repeats.
struct Seen {
  void add(const Batch& batch) {
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      if (batch["_valid"].as<bool>()[row]) rows.emplace(values_of(batch, "_index")[row], values_of(batch)[row]);
    }
  }

  std::set<std::int64_t> indices() const {
    std::set<std::int64_t> all;
    for (const auto& [index, draw] : rows) all.insert(index);
    return all;
  }

  std::multiset<std::pair<std::int64_t, std::int64_t>> rows;
};

/// Returns the batches taken.
std::uint64_t run(Loader& loader, Seen& seen, std::uint64_t most = -1) {
  Iteration iteration = loader.iterate();
  for (std::uint64_t steps = 0;; ++steps) {
    const std::optional<Batch> batch = steps < most ? iteration.next() : std::nullopt;
    if (!batch) return steps;
    seen.add(*batch);
  }
}

/// Has every rank take one batch, so that the next iteration is a later pass.
void peek(std::vector<Loader>& loaders) {
  for (Loader& loader : loaders) {
    loader.set_epoch(2);
    loader.begin();
  }
}

constexpr std::uint64_t kSeeds = 480;

}  // namespace

TEST_CASE("the ranks cover what they should exactly once, in equal steps") {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Setting s(seed);
    CAPTURE(seed, s.size, s.ranks, s.batch_size);
    std::vector<Loader> loaders = s.loaders();
    for (Loader& loader : loaders) loader.set_epoch(2);
    // Some ranks look at a batch on their own first.
    for (Loader& loader : loaders) {
      if (s.rng.chance(0.3)) loader.begin();
    }
    Seen seen;
    std::set<std::uint64_t> steps;
    for (Loader& loader : loaders) {
      const std::uint64_t promised = loader.size();
      REQUIRE(run(loader, seen) == promised);
      steps.insert(promised);
    }
    REQUIRE(*steps.rbegin() - *steps.begin() <= (s.tail == Tail::kExact ? 1 : 0));
    if (s.sort != Sort::kWeighted) REQUIRE(seen.indices().size() == seen.rows.size());

    if (s.tail != Tail::kDrop && s.last_batch != LastBatch::kDrop) {
      REQUIRE(seen.rows.size() == s.size);
    } else if (s.sort != Sort::kTokens) {
      const std::uint64_t dealt = s.tail == Tail::kDrop ? s.size / s.ranks * s.ranks : s.size;
      REQUIRE(seen.rows.size() <= dealt);
      REQUIRE(seen.rows.size() + (s.last_batch == LastBatch::kDrop ? (s.batch_size - 1) * s.ranks : 0) >= dealt);
    } else if (s.tail != Tail::kDrop) {
      REQUIRE(seen.rows.size() == s.size / s.multiple * s.multiple);
    }
  }
}

TEST_CASE("a new pass reshuffles each rank's share, and moves nothing between ranks") {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Setting s(seed);
    s.last_batch = LastBatch::kKeep;
    CAPTURE(seed);
    Loader loader = s.loader(s.rng.below(s.ranks));
    loader.set_epoch(1);
    const Values first = values_of(loader, "_index");
    const Values second = values_of(loader, "_index");
    REQUIRE(std::ranges::is_permutation(first, second));
    if (s.sort == Sort::kInOrder) REQUIRE(first == second);
    if (s.sort != Sort::kInOrder && first.size() > (s.sort == Sort::kTokens ? 70 : 15)) REQUIRE(first != second);
  }
}

TEST_CASE("a resumed run has the bytes of an unbroken one") {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Setting s(seed);
    const std::uint64_t rank = s.rng.below(s.ranks);
    const bool sets_epochs = s.rng.chance(0.5);
    CAPTURE(seed, sets_epochs);
    struct Checkpoint {
      std::string state;
      std::uint64_t round;
      std::size_t batches;
    };
    std::vector<Checkpoint> checkpoints;
    const auto train = [&](Loader& loader, std::uint64_t first_round) {
      std::vector<std::string> batches;
      for (std::uint64_t round = first_round; round < 3; ++round) {
        if (sets_epochs) loader.set_epoch(10 + round);
        checkpoints.push_back({loader.state_dict(), round, batches.size()});
        for (const Batch& batch : loader) {
          batches.push_back(content_of(batch));
          checkpoints.push_back({loader.state_dict(), round, batches.size()});
        }
        checkpoints.push_back({loader.state_dict(), round + 1, batches.size()});
      }
      return batches;
    };

    Loader unbroken = s.loader(rank, false, seed % 5 == 0 ? 2 : 0);
    const std::vector<std::string> expected = train(unbroken, 0);
    const Checkpoint checkpoint = checkpoints[s.rng.below(checkpoints.size())];
    Loader resumed = s.loader(rank, true, seed % 7 == 0 ? 3 : 0);
    resumed.load_state_dict(checkpoint.state);
    REQUIRE(resumed.state_dict() == checkpoint.state);
    REQUIRE(std::ranges::equal(train(resumed, checkpoint.round), std::span(expected).subspan(checkpoint.batches)));
  }
}

TEST_CASE("a pass that is resumed again and again, on other ranks and rows, delivers each remaining sample once") {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Setting s(seed);
    if (s.tail == Tail::kDrop) s.tail = Tail::kPad;
    if (s.last_batch == LastBatch::kDrop) s.last_batch = LastBatch::kKeep;
    const bool in_later_pass = s.rng.chance(0.5);
    CAPTURE(seed, in_later_pass);

    Seen expected;
    std::vector<Loader> loaders = s.loaders();
    if (in_later_pass) peek(loaders);
    for (Loader& loader : loaders) run(loader, expected);

    Seen seen;
    loaders = s.loaders();
    if (in_later_pass) peek(loaders);
    for (int restart = 0; restart < 4; ++restart) {
      const std::uint64_t steps = 1 + s.rng.below(3);
      std::vector<std::string> states;
      for (Loader& loader : loaders) {
        if (run(loader, seen, steps) == steps) states.push_back(loader.state_dict());
      }
      if (states.empty()) {
        loaders.clear();
        break;
      }
      REQUIRE(std::ranges::count(states, states[0]) == std::ssize(states));
      s.regroup();
      loaders = s.loaders(true);
      for (Loader& loader : loaders) loader.load_state_dict(states.back());
    }
    for (Loader& loader : loaders) run(loader, seen);
    REQUIRE(expected.rows.size() == s.size);
    REQUIRE((seen.rows == expected.rows));
  }
}

TEST_CASE("resuming far into a huge epoch reads no skipped sample") {
  constexpr std::uint64_t kSize = 10'000'000'000;
  Values read;
  const DatasetPtr dataset =
      numbers(kSize, [&](std::uint64_t index) { read.push_back(static_cast<std::int64_t>(index)); });
  const auto sampler = std::make_shared<DistributedSampler>(dataset, RankOptions{.rank = 1, .world_size = 4});
  Loader loader(dataset, {.batch_size = 2, .sampler = sampler, .num_workers = 0});
  std::string state = loader.state_dict();
  loader.load_state_dict(state.replace(state.find("\"place\":0"), 9, "\"place\":9999999992"));

  const std::unique_ptr<Order> order = sampler->order({});
  const Values last_two = {static_cast<std::int64_t>(order->index(kSize / 4 - 2)),
                           static_cast<std::int64_t>(order->index(kSize / 4 - 1))};
  CHECK(values_of(loader) == last_two);
  CHECK(read == last_two);
}
