#include <nlohmann/json.hpp>

#include "tests/support/catch.h"
#include "tests/support/simulation.h"

using namespace dlfeed;
using namespace std::chrono_literals;

namespace {

double total_of(const StageSeconds& seconds) { return seconds.busy() + seconds.idle; }

bool is_near(double value, double expected) { return std::abs(value - expected) <= 1e-6 * expected; }

/// The spans of a trace, by the name of their thread.
std::map<std::string, std::vector<nlohmann::json>> spans_in(const std::filesystem::path& trace) {
  const nlohmann::json content = nlohmann::json::parse(read_file(trace));
  std::map<int, std::string> threads;
  std::map<std::string, std::vector<nlohmann::json>> spans;
  for (const nlohmann::json& event : content["traceEvents"]) {
    if (event["name"] == "thread_name") threads[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "X") spans[threads.at(event["tid"])].push_back(event);
  }
  return spans;
}

}  // namespace

TEST_CASE("the stages add up to the workers' time") {
  const std::size_t workers = GENERATE(1, 3);
  const Seconds step = GENERATE(0ms, 4ms);
  const Seconds work = GENERATE(Seconds(10us), Seconds(2ms));
  const SimulatedClock clock;
  SimulatedLoader loader(numbers(24), {.batch_size = 4, .map = native_work(clock, work), .num_workers = workers},
                         clock);
  const Stats before = loader.for_each_batch();
  const detail::TimePoint start = clock.now();
  const Stats after = loader.for_each_batch([&](const Batch& /*batch*/) { clock.sleep_for(step); });
  CHECK(is_near(total_of(after.seconds) - total_of(before.seconds),
                static_cast<double>(workers) * Seconds(clock.now() - start).count()));
}

TEST_CASE("a callable's time is its own") {
  const SimulatedClock clock;
  const Stats stats =
      SimulatedLoader(numbers(10), {.batch_size = 2, .map = python_work(clock, 20ms), .num_workers = 1}, clock)
          .for_each_batch();
  CHECK(is_near(stats.seconds.callables, 10 * 0.02));
  CHECK(is_near(total_of(stats.seconds), 10 * 0.02));
  CHECK(stats.bottleneck == Bottleneck::kCpu);
  CHECK_FALSE(stats.cache);
}

TEST_CASE("a slow trainer is the bottleneck") {
  const SimulatedClock clock;
  SimulatedLoader loader(numbers(10), {.map = native_work(clock, 1ms), .num_workers = 1}, clock);
  const Stats stats = loader.for_each_batch([&](const Batch& /*batch*/) { clock.sleep_for(30ms); });
  CHECK(stats.bottleneck == Bottleneck::kTrainer);
  // The worker makes ten samples, in the time of the first one and of ten steps.
  CHECK(is_near(stats.seconds.idle, 0.001 + 10 * 0.03 - 10 * 0.001));
}

TEST_CASE("slow storage is the bottleneck") {
  const auto io_depth = GENERATE(std::optional<std::size_t>(0), std::optional<std::size_t>());
  const SimulatedClock clock;
  const auto store = std::make_shared<MemoryFileSystem>(clock);
  const DatasetPtr dataset = open_rows(store, "data.lmdb", 200);
  store->bytes_per_second = 5e6;
  const LoaderOptions options = {
      .batch_size = 8, .shuffle = true, .map = native_work(clock, 300us), .num_workers = 2, .io_depth = io_depth};
  const Stats stats = SimulatedLoader(dataset, options, clock).for_each_batch();
  CHECK(stats.bottleneck == Bottleneck::kStorage);
  CHECK(stats.seconds.storage > 0.7 * total_of(stats.seconds));
}

TEST_CASE("a trace shows how long each read and each callable took") {
  const TemporaryFolder folder;
  const SimulatedClock clock;
  const auto store = std::make_shared<MemoryFileSystem>(clock);
  const DatasetPtr dataset = open_rows(store, "data.lmdb", 200);
  store->latency = 2ms;
  const LoaderOptions options = {
      .batch_size = 2, .shuffle = true, .map = python_work(clock, 500us), .num_workers = 2, .trace = folder / "trace"};
  SimulatedLoader(dataset, options, clock).for_each_batch();

  auto spans = spans_in(folder / "trace");
  REQUIRE_FALSE(spans["reader 0"].empty());
  for (const nlohmann::json& read : spans["reader 0"]) CHECK(std::lround(read["dur"].get<double>()) == 2000);
  const auto is_callable = [](const nlohmann::json& span) {
    return span["name"] == "callables" && std::lround(span["dur"].get<double>()) == 500;
  };
  CHECK(std::ranges::count_if(spans["worker 0"], is_callable) + std::ranges::count_if(spans["worker 1"], is_callable) >=
        99);
}
