#include <atomic>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

/// Whole epochs, breaks and jumps, as the seed chooses. All batches are kept to the end before they are looked at.
std::vector<std::string> random_run(const DatasetPtr& dataset, LoaderOptions options, std::size_t workers,
                                    std::uint64_t seed) {
  Rng rng{seed};
  options.batch_size = 1 + rng.below(9);
  options.num_workers = workers;
  options.prefetch = 1 + rng.below(6);
  options.last_batch = static_cast<LastBatch>(rng.below(3));
  Loader loader(dataset, options);
  std::vector<Batch> kept;
  std::vector<std::string> contents;
  for (int round = 0; round < 8; ++round) {
    if (rng.chance(0.3)) loader.set_epoch(rng.chance(0.5) ? loader.epoch() + 1 : rng.below(9));
    for (const Batch& batch : loader) {
      rng.chance(0.3) ? kept.push_back(batch) : contents.push_back(content_of(batch));
      if (rng.chance(0.1)) break;
    }
  }
  loader.close();
  for (const Batch& batch : kept) contents.push_back(content_of(batch));
  return contents;
}

void to_random_length(MapContext& context) {
  const std::span<std::uint64_t> draws =
      context.scratch.allocate<std::uint64_t>(context.rng.chance(0.8) ? 3 : context.rng.below(7));
  for (std::uint64_t& draw : draws) draw = context.rng.next();
  context.sample.set("draws", Value::array(draws, {std::ssize(draws)}));
}

}  // namespace

TEST_CASE("batches are byte for byte the same with 0, 1, 2 and 16 workers") {
  const TemporaryFolder folder;
  const DatasetPtr photos = write_photos(folder / "a.lmdb", 29);
  LoaderOptions options = {.shuffle = true, .transforms = {{"image", training_steps(16)}}};
  if (GENERATE(false, true)) options.map = to_random_length;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<std::string> expected = random_run(photos, options, 0, seed);
    REQUIRE(expected.size() >= 8);
    for (const std::size_t workers : {1, 2, 16}) {
      CAPTURE(seed, workers);
      REQUIRE((random_run(photos, options, workers, seed) == expected));
    }
  }
}

TEST_CASE("tiny samples, which are claimed in runs, each reach their own row") {
  constexpr std::int64_t kSize = 100'000;
  Loader loader(numbers(kSize), {.batch_size = 999, .num_workers = GENERATE(1, 5)});
  const Values values = values_of(loader);
  std::int64_t next = 0;
  CHECK(std::ranges::all_of(values, [&](std::int64_t value) { return value == next++; }));
  CHECK(next == kSize);
}

TEST_CASE("of several bad samples in a batch, the first is reported, however slow it is") {
  const auto fail_late_and_early = [](std::uint64_t index) {
    if (index == 1) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (index == 1 || index == 2) throw SampleError("bad");
  };
  Loader loader(numbers(8, fail_late_and_early), {.batch_size = 4, .num_workers = 4});
  Iteration iteration = loader.iterate();
  CHECK(message_of<SampleError>([&] { iteration.next(); }).starts_with("Sample 1: bad"));
  CHECK(values_of(iteration.next().value()) == Values{4, 5, 6, 7});
}

TEST_CASE("workers run on into the next epoch, and that work is used") {
  constexpr std::uint64_t kSampleBytes = 1 << 20;
  const TemporaryFolder folder;
  Writer writer(folder / "a.lmdb");
  for (int i = 0; i < 4; ++i) writer.write({{"text", Value::text(std::string(kSampleBytes, 'a'))}});
  writer.commit();
  const bool sets_epochs = GENERATE(false, true);
  // On a busy machine reads seem slow, and reading ahead would add to what the workers read.
  Loader loader(open(folder / "a.lmdb"), {.shuffle = true, .num_workers = 2, .prefetch = 3, .io_depth = 0});

  const std::uint64_t before = bytes_read_so_far();
  const auto samples_read = [&] { return (bytes_read_so_far() - before) / kSampleBytes; };
  for (std::uint64_t epoch = 0; epoch < 3; ++epoch) {
    if (sets_epochs) loader.set_epoch(10 + epoch);
    CHECK(std::ranges::distance(loader.begin(), Loader::end()) == 4);
    const std::uint64_t expected = 4 * (epoch + 1) + 3;
    for (int i = 0; i < 1000 && samples_read() < expected; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    CHECK(samples_read() == expected);
  }
  CHECK(loader.stats().samples == 12);
}

TEST_CASE("an iteration from a later batch reads none before it, and a state from mid-pass takes precedence") {
  std::atomic<int> reads = 0;
  Loader loader(numbers(10, [&](std::uint64_t /*index*/) { ++reads; }), {.batch_size = 3, .num_workers = 0});
  Iteration rest = loader.iterate_from(2);
  CHECK(values_of(rest.next().value()) == Values{6, 7, 8});
  CHECK(reads == 3);

  loader.load_state_dict(loader.state_dict());
  CHECK(values_of(loader.iterate_from(1).next().value()) == Values{9});
  CHECK_FALSE(loader.iterate_from(99).next());
  CHECK(loader.epoch() == 1);
}
