#include <atomic>
#include <future>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"

using namespace dlfeed;
using namespace std::chrono_literals;

namespace {

/// A dataset in which reading sample 5 hangs until `release`.
struct HungStorage {
  std::promise<void> release;
  DatasetPtr dataset = numbers(8, [released = release.get_future().share()](std::uint64_t index) {
    if (index == 5) released.wait();
  });
};

}  // namespace

TEST_CASE("a timeout names the stuck read, and the batch comes once it returns") {
  HungStorage storage;
  Loader loader(storage.dataset, {.batch_size = 8, .num_workers = 2, .timeout = 500ms});
  Iteration iteration = loader.iterate();
  CHECK(has(message_of<TimeoutError>([&] { iteration.next(); }), "is reading sample 5"));
  storage.release.set_value();
  CHECK(values_of(iteration.next().value()) == Values{0, 1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("closing leaves a stuck reader behind, which then runs no step and tidies up after itself") {
  HungStorage storage;
  const auto steps_on_5 = std::make_shared<std::atomic<int>>(0);
  const auto step = [steps_on_5](TransformContext& context) {
    *steps_on_5 += context.value().as<std::int64_t>()[0] == 5 ? 1 : 0;
  };
  {
    Loader loader(storage.dataset,
                  {.batch_size = 8, .transforms = {{"x", {step}}}, .num_workers = 2, .timeout = 300ms});
    CHECK_THROWS_AS(loader.begin(), TimeoutError);
  }
  const std::weak_ptr<const Dataset> dataset = std::exchange(storage.dataset, nullptr);
  CHECK_FALSE(dataset.expired());
  storage.release.set_value();
  for (int i = 0; i < 3000 && !dataset.expired(); ++i) std::this_thread::sleep_for(10ms);
  CHECK(dataset.expired());
  CHECK(*steps_on_5 == 0);
}

TEST_CASE("closing waits for a step, which may use the caller's variables") {
  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
  const auto slow = [&](TransformContext& /*context*/) {
    ++begun;
    std::this_thread::sleep_for(800ms);
    ++ended;
  };
  Loader loader(numbers(4), {.transforms = {{"x", {slow}}}, .num_workers = 1, .while_waiting = [&] {
                               if (begun > 0) throw std::runtime_error("interrupted");
                             }});
  CHECK(message_of<std::runtime_error>([&] { loader.begin(); }) == "interrupted");
  loader.close();
  CHECK(ended == begun);
}

TEST_CASE("another thread can read the stats and close a loader while the trainer uses it") {
  for (int round = 0; round < 40; ++round) {
    Loader loader(numbers(std::uint64_t{1} << 40), {.batch_size = 3, .num_workers = round % 4});
    const std::jthread closer([&] {
      while (loader.stats().batches < static_cast<std::uint64_t>(round)) std::this_thread::yield();
      loader.close();
    });
    REQUIRE(message_of<Error>([&] { values_of(loader); }) == "The loader is closed.");
  }
}

TEST_CASE("batches can be dropped on other threads, also after their loader") {
  std::vector<std::future<Values>> results;
  {
    Loader loader(numbers(60), {.batch_size = 2, .num_workers = 2});
    for (Batch batch : loader) {
      results.push_back(std::async(std::launch::async, [kept = std::move(batch)]() mutable {
        std::this_thread::sleep_for(1ms);
        return values_of(std::exchange(kept, {}));
      }));
    }
  }
  for (std::int64_t i = 0; i < 30; ++i) CHECK(results.at(i).get() == Values{2 * i, 2 * i + 1});
}
