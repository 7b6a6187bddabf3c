// Whole runs of the tuner, with real loaders on a simulated clock.

#include "tests/support/catch.h"
#include "tests/support/simulation.h"
#include "tune/advice.h"
#include "tune/tune.h"

using namespace dlfeed;
using namespace std::chrono_literals;

namespace {

Advice advice_of_kind(const TuneResult& result, const std::string& kind) {
  const auto found = std::ranges::find(result.advice, kind, &Advice::kind);
  REQUIRE(found != result.advice.end());
  return *found;
}

}  // namespace

TEST_CASE("data that needs no waiting for storage waits for the CPU") {
  const SimulatedClock clock;
  const DatasetPtr dataset = open_rows(std::make_shared<MemoryFileSystem>(clock), "data.lmdb", 40);
  const TuneResult result = tuning::tune(dataset, {.batch_size = 8, .map = native_work(clock, 2ms)},
                                         {.num_workers = {0, 1, 2}, .time = 1s}, clock);
  CHECK(result.bottleneck == Bottleneck::kCpu);
  CHECK_FALSE(result.cold);
  CHECK(has(result.html("data"), "the CPU"));
}

TEST_CASE("a slow trainer needs one worker at most") {
  const SimulatedClock clock;
  const TuneResult result = tuning::tune(numbers(100), {.batch_size = 16, .map = native_work(clock, 2ms)},
                                         {.num_workers = {0, 1, 2, 4}, .step = 600ms, .time = 12s}, clock);
  CHECK(result.bottleneck == Bottleneck::kTrainer);
  REQUIRE(result.advice.size() == 1);
  CHECK(result.advice[0].kind == "trainer");
  CHECK(result.best.value().settings.num_workers <= 1);
  for (const Measurement& each : result.results) {
    CHECK((each.settings.num_workers == 0 || each.seconds.idle > each.seconds.steps));
    CHECK(each.samples_per_second <= 16 / 0.6 + 1e-6);
  }
}

TEST_CASE("tuning finds the fewest workers that keep a trainer fed") {
  // A batch takes 12 times 40 ms, so a step of 180 ms needs 3 workers. Prefetched batches must not make 2 look enough.
  const SimulatedClock clock;
  const TuneResult result =
      tuning::tune(numbers(1200), {.batch_size = 12, .map = native_work(clock, 40ms), .prefetch = 4},
                   {.num_workers = {1, 2, 3}, .step = 180ms, .time = 20s}, clock);
  CHECK(result.best.value().settings == TuneSettings{.batch_size = 12, .num_workers = 3, .prefetch = 4});
  REQUIRE(result.results.size() == 3);
  for (const Measurement& each : result.results)
    CHECK((each.samples_per_second < 55) == (each.settings.num_workers < 3));
}

TEST_CASE("storage with little bandwidth is the bottleneck, and a cache is the cure") {
  const TemporaryFolder folder;
  const SimulatedClock clock;
  const auto store = std::make_shared<MemoryFileSystem>(clock);
  const DatasetPtr direct = open_rows(store, "data.lmdb", 200);
  const DatasetPtr cached = open("/memory/data.lmdb", {.cache_dir = folder.path(), .filesystem = store});
  store->bytes_per_second = 1'250'000;
  store->latency = 4ms;
  const LoaderOptions loader = {.batch_size = 8, .shuffle = true, .map = native_work(clock, 500us)};

  const TuneResult result = tuning::tune(direct, loader, {.num_workers = {1, 2}, .time = 6s}, clock);
  CHECK(result.bottleneck == Bottleneck::kStorage);
  CHECK(result.cold);
  CHECK(advice_of_kind(result, "cache").gain > 12);
  CHECK_FALSE(advice_of_kind(result, "cache").is_measured);
  CHECK(has(advice_of_kind(result, "cache").text, "upper bound"));
  for (const Measurement& each : result.results) CHECK(std::ranges::max(each.rates) < 1.25 * 1'250'000 / kBytesInRow);

  CHECK(tuning::tune(cached, loader, {.num_workers = {1, 2}, .time = 1s}, clock).bottleneck == Bottleneck::kCpu);
}

TEST_CASE("reads that have caught up with a slow trainer do not count against the rate") {
  // The read-ahead soon has all that it knows of, and then fetches nothing although the trainer goes on.
  const SimulatedClock clock;
  const auto store = std::make_shared<MemoryFileSystem>(clock, StorageTraits{.largest_merged = 1});
  const DatasetPtr dataset = open_rows(store, "data.lmdb", 200);
  store->latency = 4ms;
  const TuneResult result =
      tuning::tune(dataset, {.batch_size = 25, .map = native_work(clock, 400us), .prefetch = 3, .io_depth = 128},
                   {.num_workers = {1}, .step = 300ms, .time = 3s}, clock);
  CHECK(result.bottleneck == Bottleneck::kTrainer);
  CHECK(result.cold);
  for (const Measurement& each : result.results) CHECK(std::ranges::min(each.rates) > 0.5 * 25 / 0.3);
}

TEST_CASE("a callable that holds the GIL is named") {
  const SimulatedClock clock;
  const Map map = [native = native_work(clock, 500us), python = python_work(clock, 3ms)](MapContext& context) {
    native(context);
    python(context);
  };
  const TuneResult result =
      tuning::tune(numbers(100), {.batch_size = 8, .map = map}, {.num_workers = {1, 4}, .time = 2s}, clock);
  CHECK(result.advice.at(0).kind == "python");
  CHECK(has(result.advice.at(0).text, "holds the GIL"));
}

TEST_CASE("large photos should be shrunk") {
  const TemporaryFolder folder;
  Scratch scratch;
  Rng rng{1};
  write_file(folder / "photo.jpg",
             std::string(text_of(image::encode_jpeg(noise({400, 300}, 3, rng, scratch), 80, 1, scratch))));
  const SimulatedClock clock;
  const auto decode = [&](TransformContext& context) { clock.sleep_for(100ns * context.value().data().size()); };
  const LoaderOptions loader = {.batch_size = 2, .transforms = {{"image", {decode, transforms::CenterCrop(64)}}}};

  const TuneResult result = tuning::tune(open(folder.path()), loader, {.num_workers = {1}, .time = 1s}, clock);
  const Advice advice = advice_of_kind(result, "max-side");
  CHECK(has(advice.text, "--max-side 96"));
  // The photo shrinks to 96 by 72 pixels.
  CHECK(std::lround(advice.gain) == 400 * 300 / (96 * 72));
}

TEST_CASE("PNGs should be repacked, and baseline JPEGs not") {
  const bool is_png = GENERATE(true, false);
  const TemporaryFolder folder;
  Scratch scratch;
  Rng rng{1};
  const image::Pixels pixels = noise({80, 80}, 3, rng, scratch);
  write_file(folder / (is_png ? "photo.png" : "photo.jpg"),
             std::string(
                 text_of(is_png ? image::encode_png(pixels, 1, scratch) : image::encode_jpeg(pixels, 80, 1, scratch))));
  const SimulatedClock clock;
  const LoaderOptions loader = {.batch_size = 2, .map = native_work(clock, 1ms)};
  const DatasetPtr dataset = open(folder.path());
  tuning::Conversions tried = tuning::try_conversions(dataset, loader, {2, 1}, 0, {.time = 1s}, clock);
  REQUIRE(tried.repacking.has_value() == is_png);
  if (!is_png) return;
  CHECK(tried.repacking->slow_share > 0);
  CHECK(tried.repacking->fewer_bytes > 1 / 1.3);

  // Decoding takes no time on this clock.
  tried.repacking->faster = 4;
  TuneResult result = tuning::tune(dataset, loader, {.num_workers = {1}, .time = 1s}, clock);
  result.advice = tuning::advise(result, {}, tried);
  CHECK(has(advice_of_kind(result, "repack").text, "dl-convert --repack"));
  CHECK(std::lround(advice_of_kind(result, "repack").gain) == 4);
}

TEST_CASE("chunks that span samples should be rewritten") {
  struct Chunked : Numbers {
    using Numbers::Numbers;
    Blocks blocks() const override { return {.samples = 128, .most_at_once = 2}; }
  };
  const SimulatedClock clock;
  const auto dataset = std::make_shared<Chunked>(2048, [&](std::uint64_t /*index*/) { clock.sleep_for(2ms); });
  const TuneResult result = tuning::tune(dataset, {.batch_size = 8, .map = native_work(clock, 250us)},
                                         {.num_workers = {1}, .time = 6s}, clock);
  const Advice advice = advice_of_kind(result, "chunks");
  CHECK(advice.is_measured);
  // A sample takes 2 ms to read and 0.25 ms in the map, and then only the latter.
  CHECK(std::lround(advice.gain) == 9);
}
