#pragma once

#include <deque>
#include <vector>

#include "dlfeed/tune.h"

namespace dlfeed::tuning {

/// The trials so far, summed for each choice of settings.
class TrialLog {
 public:
  struct Record {
    /// Its medians and its `wait_fraction` are left for `results`.
    Measurement measurement;
    /// The trainer's wait for each batch, and the time of all trials.
    std::vector<Seconds> waits{};
    Seconds length{};
  };

  /// The reference stays valid.
  Record& record_of(const TuneSettings& settings);

  /// Sorted by batch size, and then by workers.
  std::vector<Measurement> results() const;

 private:
  std::deque<Record> records_;
};

}  // namespace dlfeed::tuning
