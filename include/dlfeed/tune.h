#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/loader.h"

#pragma GCC visibility push(default)

namespace dlfeed {

/// The options of a loader that tuning chooses.
struct TuneSettings {
  std::size_t batch_size = 1;
  std::size_t num_workers = 0;
  /// Empty leaves them to the loader.
  std::optional<std::size_t> prefetch{};
  std::optional<std::size_t> io_depth{};

  friend bool operator==(const TuneSettings&, const TuneSettings&) = default;
};

/// What the trials of one choice of settings gave.
struct Measurement {
  TuneSettings settings{};
  /// Samples a second in each trial, and their median.
  std::vector<double> rates{};
  double samples_per_second = 0;
  /// The members below cover all its trials. The two waits are the trainer's, for one batch.
  Seconds median_wait{};
  Seconds longest_wait{};
  double wait_fraction = 0;
  std::uint64_t samples = 0;
  std::uint64_t bytes_read = 0;
  StageSeconds seconds{};
  std::size_t memory_bytes = 0;
  /// For a remote store: those of its last trial.
  std::optional<RequestStats> requests{};
};

struct Advice {
  /// "cache", "blocks", "max-side", "repack", "chunks", "python", "cores", "workers" or "trainer".
  std::string kind{};
  std::string text{};
  /// By what factor it would raise the rate.
  double gain = 1;
  /// Whether the gain comes from a trial of the cure on a sample of the data. Otherwise it is an upper bound.
  bool is_measured = false;
};

struct TuneResult {
  /// Sorted by batch size, and then by workers.
  std::vector<Measurement> results{};
  /// The cheapest settings whose rate cannot be told from the highest. Empty if tuning was stopped before any trial had
  /// ended.
  std::optional<Measurement> best{};
  Bottleneck bottleneck = Bottleneck::kCpu;
  /// The largest gain first.
  std::vector<Advice> advice{};
  /// This rank's share of the CPUs.
  std::size_t cpus = 0;
  std::optional<Seconds> step{};
  /// Whether every read went to the storage, and none to the page cache.
  bool cold = false;
  bool stopped = false;
  /// The settings are for `dlfeed.torch.DataLoader`, and not for a `Loader`.
  bool is_for_pytorch = false;

  /// A table with bars, the verdict, and the settings to paste, for a terminal of that many columns.
  std::string text(std::size_t columns = 80) const;
  std::string json() const;
  /// One page that needs no other file. `title` may be any bytes.
  std::string html(std::string_view title) const;
};

struct TuneProgress {
  /// The share of the tuning time that has passed.
  double share = 0;
  TuneSettings under_trial{};
};

struct TuneOptions {
  /// The counts to try. By default they are searched for, around this rank's share of the CPUs.
  std::vector<std::size_t> num_workers{};
  /// By default only the loader's own.
  std::vector<std::size_t> batch_sizes{};
  /// Simulates a trainer that takes this long for each batch, and so finds the fewest workers that keep it fed.
  std::optional<Seconds> step{};
  /// The time for the whole search. Each choice gets one trial of a few batches, even where that takes longer.
  Seconds time{20};
  /// Bypasses the page cache in all trials. That is also done where the data is found cold, so that no trial gains from
  /// an earlier one's reads.
  bool cold = false;
  /// Called on the calling thread many times a second. Return false to stop, and to get what has been measured so far.
  std::function<bool(const TuneProgress&)> progress{};
};

/// Tries `loader` with other settings, in alternating rounds. Its `prefetch` and `io_depth` stay as they are where they
/// are set, and so does `num_workers` unless `options` lists some.
TuneResult tune(const DatasetPtr& dataset, const LoaderOptions& loader = {}, const TuneOptions& options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
