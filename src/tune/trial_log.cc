#include "tune/trial_log.h"

#include <algorithm>
#include <numeric>

namespace dlfeed::tuning {
namespace {

template <typename T>
T median_of(std::vector<T> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

TrialLog::Record& TrialLog::record_of(const TuneSettings& settings) {
  const auto record =
      std::ranges::find(records_, settings, [](const Record& each) { return each.measurement.settings; });
  return record != records_.end() ? *record : records_.emplace_back(Record{{.settings = settings}});
}

std::vector<Measurement> TrialLog::results() const {
  std::vector<Measurement> results;
  for (const Record& record : records_) {
    if (record.measurement.rates.empty()) continue;
    Measurement& result = results.emplace_back(record.measurement);
    result.samples_per_second = median_of(result.rates);
    result.median_wait = median_of(record.waits);
    result.longest_wait = std::ranges::max(record.waits);
    result.wait_fraction =
        std::min(std::accumulate(record.waits.begin(), record.waits.end(), Seconds()) / record.length, 1.0);
  }
  std::ranges::sort(results, {}, [](const Measurement& each) {
    const TuneSettings& settings = each.settings;
    return std::tuple(settings.batch_size, settings.num_workers, settings.io_depth, settings.prefetch);
  });
  return results;
}

}  // namespace dlfeed::tuning
