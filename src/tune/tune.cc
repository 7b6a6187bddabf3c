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

}  // namespace

TuneResult tune(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneOptions& options) {
  return tuning::tune(dataset, loader, options, detail::kRealClock);
}

TuneResult tuning::tune(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneOptions& options,
                        const detail::Clock& clock) {
  if (!dataset) fail<ArgumentError>("Tuning needs a dataset, but got null.");
  const SearchSpace space = space_for(loader, options);
  TuneResult result = {.cpus = space.cpus, .step = options.step > Seconds(0) ? options.step : std::nullopt};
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

  const auto best = std::ranges::find(result.results, chosen, &Measurement::settings);
  result.best =
      best != result.results.end() ? *best : std::ranges::max(result.results, {}, &Measurement::samples_per_second);
  result.bottleneck = detail::bottleneck_of(result.step ? result.best->wait_fraction : 1, result.best->seconds);
  const bool may_shrink = !result.stopped && result.bottleneck != Bottleneck::kTrainer;
  result.advice = advise(result, dataset->blocks(),
                         try_shrinking(*dataset, loader, may_shrink ? trials.side_in_batch() : 0, clock));
  return result;
}

}  // namespace dlfeed
