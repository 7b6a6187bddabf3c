#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <cstdint>
#include <optional>

#include "core/cpus.h"
#include "core/fail.h"
#include "core/ranks.h"
#include "dataset/reading.h"

namespace dlfeed {

/// Runs a oneTBB pipeline over a range of samples, for convert and verify.
class Pipeline {
 public:
  Pipeline(std::optional<std::size_t> jobs, const Dataset& dataset) : jobs_(jobs ? *jobs : default_jobs(dataset)) {
    if (jobs_ == 0) fail<ArgumentError>("There must be at least 1 job.");
  }

  /// The most places that are under way at once. More ride out a slow image, or a commit.
  std::size_t depth() const { return 8 * jobs_; }

  /// Places go out in order, for the sake of streams and of chunks that span many samples.
  void run(std::uint64_t begin, std::uint64_t end, const tbb::filter<std::uint64_t, void>& stages) const {
    const auto deal = [&](tbb::flow_control& control) {
      if (begin == end) control.stop();
      return begin++;
    };
    // Without this, oneTBB runs no more threads than there are cores, which is too few for slow storage.
    const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, jobs_);
    tbb::task_arena(static_cast<int>(jobs_)).execute([&] {
      tbb::parallel_pipeline(depth(),
                             tbb::make_filter<void, std::uint64_t>(tbb::filter_mode::serial_in_order, deal) & stages);
    });
  }

 private:
  static std::size_t default_jobs(const Dataset& dataset) {
    // On a remote store a job mostly waits. A stream's samples come one after another anyway.
    constexpr std::size_t kWaitingJobs = 48;
    const bool waits = is_remote(dataset) && !dataset.blocks().most_at_once;
    return share_of_cpus(local_ranks().size) + (waits ? kWaitingJobs : 0);
  }

  std::size_t jobs_;
};

}  // namespace dlfeed
