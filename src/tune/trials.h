#pragma once

#include "core/clock.h"
#include "tune/search.h"
#include "tune/trial_log.h"

namespace dlfeed::tuning {

/// Thrown through the search when the caller has said to stop.
struct Stopped {};

/// Real trials, each with a loader of its own.
class Trials final : public Bench {
 public:
  Trials(DatasetPtr dataset, LoaderOptions loader, const TuneOptions& options, const detail::Clock& clock);

  /// Runs a trial that does not count, and arranges that all later ones meet the storage in the same state.
  void prepare(const TuneSettings& settings);

  double measure(const TuneSettings& settings) override;
  double time_used() const override { return (clock_.now() - start_) / options_.time; }
  std::size_t reads_in_flight() const override { return reads_in_flight_; }

  std::vector<Measurement> results() const { return log_.results(); }
  bool is_cold() const { return is_cold_; }
  /// The longer side of the images in a batch, or 0.
  std::int64_t side_in_batch() const { return side_in_batch_; }
  /// `SlowImageStats::share` in the latest trial.
  double slow_share() const { return slow_share_; }
  /// Throws Stopped.
  void report_progress(const TuneSettings& settings) const;

 private:
  using Record = TrialLog::Record;

  LoaderOptions options_for(const TuneSettings& settings);
  /// Returns the loader's stats from its start.
  Stats run(Record& record);
  void keep_to_cached_samples(const TuneSettings& settings, double rate);

  DatasetPtr dataset_;
  LoaderOptions loader_;
  const TuneOptions& options_;
  const detail::Clock& clock_;
  detail::TimePoint start_ = clock_.now();
  bool is_cold_;
  TrialLog log_;
  std::uint64_t trials_ = 0;
  std::size_t reads_in_flight_ = 0;
  std::int64_t side_in_batch_ = 0;
  double slow_share_ = 0;
};

}  // namespace dlfeed::tuning
