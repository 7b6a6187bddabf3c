#include "tune/tune.h"

#include <algorithm>

#include "core/cpus.h"
#include "core/fail.h"
#include "core/ranks.h"
#include "loader/stats_collector.h"
#include "tune/advice.h"
#include "tune/trials.h"

namespace dlfeed {
namespace {

tuning::SearchSpace space_for(const LoaderOptions& loader, const TuneOptions& options) {
  if (!(options.time.count() > 0 && options.time < std::chrono::hours(24)))
    fail<ArgumentError>("Tuning needs more than 0 seconds, and less than a day.");
  if (options.step && !(options.step->count() >= 0 && *options.step < std::chrono::hours(1)))
    fail<ArgumentError>("A step must take from 0 to an hour.");
  if (std::ranges::count(options.batch_sizes, 0) != 0) fail<ArgumentError>("A batch size must be at least 1.");
  const std::size_t cpus = share_of_cpus(local_ranks().size);
  const bool has_own_count = options.num_workers.empty() && loader.num_workers;
  const std::vector<std::size_t> workers = has_own_count ? std::vector{*loader.num_workers} : options.num_workers;
  return {{options.batch_sizes.empty() ? loader.batch_size : options.batch_sizes[0],
           workers.empty() ? cpus : std::ranges::max(workers), loader.prefetch, loader.io_depth},
          cpus,
          workers,
          options.batch_sizes,
          loader.timeout ? 1U : 0U};  // A timeout needs a worker.
}

class CallersTrials final : public tuning::Bench {
 public:
  CallersTrials(const tuning::RunTrial& run_trial, Seconds time) : run_trial_(run_trial), time_(time) {}

  double measure(const TuneSettings& settings) override {
    tuning::TrialLog::Record& record = log_.record_of(settings);
    if (!run_trial_(record)) throw tuning::Stopped();
    return record.measurement.rates.back();
  }
  double time_used() const override { return (detail::kRealClock.now() - start_) / time_; }
  std::size_t reads_in_flight() const override { return 0; }

  std::vector<Measurement> results() const { return log_.results(); }

 private:
  const tuning::RunTrial& run_trial_;
  Seconds time_;
  detail::TimePoint start_ = detail::kRealClock.now();
  tuning::TrialLog log_;
};

TuneResult empty_result(const tuning::SearchSpace& space, const TuneOptions& options) {
  return {.cpus = space.cpus, .step = options.step > Seconds(0) ? options.step : std::nullopt};
}

/// Sets `best` and `bottleneck`. There must be results.
void choose_best(TuneResult& result, const TuneSettings& chosen) {
  const auto found = std::ranges::find(result.results, chosen, &Measurement::settings);
  const Measurement& best = result.best.emplace(
      found != result.results.end() ? *found : std::ranges::max(result.results, {}, &Measurement::samples_per_second));
  result.bottleneck = detail::bottleneck_of(result.step ? best.wait_fraction : 1, best.seconds);
}

}  // namespace

TuneResult tune(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneOptions& options) {
  return tuning::tune(dataset, loader, options, detail::kRealClock);
}

TuneResult tuning::tune(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneOptions& options,
                        const detail::Clock& clock) {
  if (!dataset) fail<ArgumentError>("Tuning needs a dataset, but got null.");
  const SearchSpace space = space_for(loader, options);
  TuneResult result = empty_result(space, options);
  Trials trials(dataset, loader, options, clock);
  TuneSettings chosen = space.start;
  try {
    trials.prepare(space.start);
    search(space, trials, chosen);
  } catch (const Stopped&) {
    result.stopped = true;
  }
  result.results = trials.results();
  result.cold = trials.is_cold();
  if (result.results.empty()) return result;

  choose_best(result, chosen);
  Conversions conversions;
  try {
    if (!result.stopped && result.bottleneck != Bottleneck::kTrainer)
      conversions = try_conversions(dataset, loader, result.best->settings, trials.side_in_batch(), options, clock);
  } catch (const Stopped&) {
    result.stopped = true;
  }
  result.advice = advise(result, dataset->blocks(), conversions);
  return result;
}

TuneResult tuning::tune_pytorch_loader(const RunTrial& run_trial, const TuneOptions& options) {
  SearchSpace space = space_for({}, options);
  space.searches_depths = false;
  TuneResult result = empty_result(space, options);
  result.is_for_pytorch = true;
  CallersTrials trials(run_trial, options.time);
  TuneSettings chosen = space.start;
  try {
    search(space, trials, chosen);
  } catch (const Stopped&) {
    result.stopped = true;
  }
  result.results = trials.results();
  if (result.results.empty()) return result;

  choose_best(result, chosen);
  result.advice = advise(result, {}, {});
  return result;
}

}  // namespace dlfeed
