// How many cores one loader can keep busy, as far as a small machine can tell: many-cores PHOTOS

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <thread>

#include "dlfeed/dlfeed.h"

namespace {

using dlfeed::Seconds;
using Clock = std::chrono::steady_clock;
namespace T = dlfeed::transforms;

constexpr int kRounds = 3;
constexpr Seconds kRoundTime{0.4};
/// Sleeping workers take so many times as long as real ones, so that two cores can serve them all.
constexpr double kSlowMotion = 10;

/// Each sample is its index. Reading one sleeps for one of `times`, if there are any.
class Numbers final : public dlfeed::Dataset {
 public:
  explicit Numbers(std::vector<Seconds> times = {}) : times_(std::move(times)) {}

  std::uint64_t size() const override { return std::uint64_t{1} << 40; }
  const dlfeed::Schema& schema() const override { return schema_; }
  void read(dlfeed::ReadContext& context) const override {
    if (!times_.empty()) std::this_thread::sleep_for(times_[context.index % times_.size()] * kSlowMotion);
    context.values[0] = dlfeed::Value::scalar(static_cast<std::int64_t>(context.index), context.scratch);
  }

 private:
  std::vector<Seconds> times_;
  dlfeed::Schema schema_ = {.fields = {{.name = "x", .kind = dlfeed::Kind::kArray, .dtype = dlfeed::DType::kInt64}}};
};

Seconds cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// For each sample.
struct Cost {
  Seconds wall;
  Seconds all_threads;
  Seconds trainer;
};

/// The median round.
Cost measure(const dlfeed::DatasetPtr& dataset, dlfeed::LoaderOptions options, Seconds round_time) {
  options.shuffle = true;
  dlfeed::Loader loader(dataset, options);
  dlfeed::Iteration batches = loader.iterate();
  std::vector<Cost> rounds;
  for (int round = 0; round <= kRounds; ++round) {
    const Clock::time_point start = Clock::now();
    const Seconds all_threads = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    const Seconds trainer = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    double samples = 0;
    while (Clock::now() - start < (round == 0 ? kRoundTime / 4 : round_time))
      samples += static_cast<double>(batches.next()->rows());
    if (round == 0) continue;
    rounds.push_back({(Clock::now() - start) / samples, (cpu_time(CLOCK_PROCESS_CPUTIME_ID) - all_threads) / samples,
                      (cpu_time(CLOCK_THREAD_CPUTIME_ID) - trainer) / samples});
  }
  std::ranges::sort(rounds, {}, &Cost::wall);
  return rounds[kRounds / 2];
}

/// What each photo takes under the usual training steps, in a later epoch.
std::vector<Seconds> times_of_photos(const char* path) {
  const dlfeed::Steps steps = {T::RandomResizedCrop(224), T::RandomHorizontalFlip(), T::Normalize({0.5}, {0.25})};
  dlfeed::Loader loader(dlfeed::open(path), {.transforms = {{"image", steps}}, .num_workers = 0});
  std::vector<Seconds> times;
  for (int epoch = 0; epoch < 3; ++epoch) {
    Seconds last = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    for (dlfeed::Iteration batches = loader.iterate(); batches.next();) {
      const Seconds before = std::exchange(last, cpu_time(CLOCK_THREAD_CPUTIME_ID));
      if (epoch > 0) times.push_back(last - before);
    }
  }
  return times;
}

void print_trivial_work(Seconds photo_time) {
  std::puts("| Workers | Batch | Samples/s | CPU time a sample: all threads | the trainer's | Cores of JPEG work |");
  for (const std::size_t workers : {2, 64}) {
    for (const std::size_t rows : {64, 256, 1024}) {
      const Cost cost = measure(std::make_shared<Numbers>(), {.batch_size = rows, .num_workers = workers}, kRoundTime);
      std::printf("| %zu | %zu | %.2f million | %.2f µs | %.2f µs | %.0f |\n", workers, rows, 1e-6 / cost.wall.count(),
                  1e6 * cost.all_threads.count(), 1e6 * cost.trainer.count(), photo_time / cost.wall);
    }
  }
}

void print_sleeping_workers(const std::vector<Seconds>& times, Seconds mean) {
  std::puts("| Batch | Prefetch | Busy of 16 workers | of 64 | of 128 |");
  for (const auto& [rows, prefetch] : {std::pair(32U, 0U), {64U, 0U}, {256U, 0U}, {64U, 3U}}) {
    std::printf("| %u | %s |", rows, prefetch == 0 ? "default" : std::to_string(prefetch).c_str());
    for (const std::size_t workers : {16, 64, 128}) {
      dlfeed::LoaderOptions options = {.batch_size = rows, .num_workers = workers};
      if (prefetch != 0) options.prefetch = prefetch;
      std::printf(" %.0f |",
                  mean * kSlowMotion / measure(std::make_shared<Numbers>(times), options, 2 * kRoundTime).wall);
    }
    std::puts("");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw dlfeed::ArgumentError("usage: many-cores PHOTOS");
  prctl(PR_SET_TIMERSLACK, 1);  // Or each sleep would be 50 µs too long.
  const std::vector<Seconds> times = times_of_photos(argv[1]);
  const Seconds mean = std::accumulate(times.begin(), times.end(), Seconds()) / times.size();
  std::printf("A photo takes %.0f µs, and the slowest %.0f times that.\n", 1e6 * mean.count(),
              std::ranges::max(times) / mean);
  print_trivial_work(mean);
  print_sleeping_workers(times, mean);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
