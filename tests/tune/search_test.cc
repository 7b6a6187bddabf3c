#include "tune/search.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"

using namespace dlfeed;

namespace {

using Curve = std::function<double(const TuneSettings&)>;

/// Each trial scatters by about 3%, and the machine drifts by 15% up and down. There is time for 48 trials, as in a
/// default run.
class Simulation final : public tuning::Bench {
 public:
  Simulation(Curve curve, std::uint64_t seed, std::size_t reads = 0)
      : curve_(std::move(curve)), rng_{seed}, phase_(6.3 * uniform()), reads_(reads) {}

  double measure(const TuneSettings& settings) override {
    counts_tried.insert(settings.num_workers);
    const double scatter = 0.06 * (uniform() + uniform() + uniform() - 1.5);
    return curve_(settings) * (1 + scatter) * (1 + 0.15 * std::sin(phase_ + static_cast<double>(trials_++) / 40));
  }
  double time_used() const override { return static_cast<double>(trials_) / 48; }
  std::size_t reads_in_flight() const override { return reads_; }

  std::set<std::size_t> counts_tried;

 private:
  double uniform() { return static_cast<double>(rng_.below(1'000'000)) / 1e6; }

  Curve curve_;
  Rng rng_;
  double phase_;
  std::size_t reads_;
  std::size_t trials_ = 0;
};

/// It rises with the workers up to `knee`, and then loses `fall` with each doubling.
Curve curve_with(double knee, double fall) {
  return [=](const TuneSettings& settings) {
    const double workers = std::max(static_cast<double>(settings.num_workers), 0.9);
    return std::min(workers, knee) * std::pow(1 - fall, std::log2(std::max(workers / knee, 1.0)));
  };
}

}  // namespace

TEST_CASE("the search comes within 5% of the best, with few workers and few counts tried") {
  const std::size_t cpus = GENERATE(2, 3, 8, 24, 64, 128, 256);
  const auto [knee_share, fall] =
      GENERATE(table<double, double>({{1, 0.1}, {1, 0}, {0.3, 0}, {0.6, 0.15}, {0.01, 0.1}, {3, 0}}));
  const double knee = std::max(std::round(knee_share * static_cast<double>(cpus)), 1.0);
  const Curve curve = curve_with(knee, fall);
  CAPTURE(cpus, knee, fall);
  constexpr int kRuns = 100;
  int good = 0;
  int cheap = 0;
  for (std::uint64_t seed = 0; seed < kRuns; ++seed) {
    Simulation simulation(curve, seed);
    TuneSettings chosen;
    tuning::search({{64, cpus}, cpus}, simulation, chosen);
    good += curve(chosen) >= 0.95 * knee ? 1 : 0;
    cheap += static_cast<double>(chosen.num_workers) <= 2 * knee ? 1 : 0;
    CHECK(simulation.counts_tried.size() <= 20);
    CHECK(simulation.time_used() < 1.25);
  }
  CHECK(good >= 90);
  CHECK(cheap >= 80);
}

TEST_CASE("the search finds the prefetch, the reads in flight and the batch size that matter") {
  const Curve curve = [](const TuneSettings& settings) {
    return curve_with(2, 0.1)(settings) * (settings.prefetch >= 6U ? 1.3 : 1) * (settings.io_depth >= 32U ? 1.3 : 1) *
           (settings.batch_size >= 128 ? 1.3 : 1);
  };
  Simulation simulation(curve, 0, 16);
  TuneSettings chosen;
  tuning::search({{64, 2}, 2, {0, 1, 2}, {64, 32, 128}}, simulation, chosen);
  CHECK(chosen == TuneSettings{128, 2, 6, 32});
}

TEST_CASE("on a busy machine the search keeps the defaults that are as good as any") {
  constexpr int kRuns = 200;
  int kept = 0;
  for (std::uint64_t seed = 0; seed < kRuns; ++seed) {
    // Another process takes up to half of the time of one trial in three.
    const Curve curve = [rng = Rng{seed, 1}](const TuneSettings& settings) mutable {
      return curve_with(2, 0)(settings) * (rng.chance(1.0 / 3) ? rng.uniform(0.5, 1) : 1);
    };
    Simulation simulation(curve, seed, 42);
    TuneSettings chosen;
    tuning::search({{64, 2}, 2}, simulation, chosen);
    kept += chosen == TuneSettings{64, 2} ? 1 : 0;
  }
  CHECK(kept >= 0.85 * kRuns);
}

TEST_CASE("beside a busy process the search finds the workers that win their share of the CPUs") {
  // The scheduler gives each thread the same time.
  const Curve curve = [](const TuneSettings& settings) {
    const double workers = std::max(static_cast<double>(settings.num_workers), 1.0);
    return 2 * workers / (workers + 1);
  };
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Simulation simulation(curve, seed);
    TuneSettings chosen;
    tuning::search({{64, 2}, 2}, simulation, chosen);
    CHECK(curve(chosen) >= 0.9 * curve({64, 16}));
  }
}
