#pragma once

#include <chrono>
#include <mutex>

#include "dlfeed/loader.h"
#include "loader/draft.h"

namespace dlfeed::detail {

/// The counts and times of `Stats`. Safe from any thread.
class Meter {
 public:
  using Clock = std::chrono::steady_clock;

  /// Times one call for a batch, however it ends.
  class Wait {
   public:
    Wait(Meter& meter, bool begins_iteration) : meter_(meter), begins_iteration_(begins_iteration) {}
    ~Wait() {
      const Clock::time_point now = Clock::now();
      const std::lock_guard lock(meter_.mutex_);
      meter_.waited_ += now - start_;
      meter_.iterated_ += now - (begins_iteration_ ? start_ : meter_.last_wait_ended_);
      meter_.last_wait_ended_ = now;
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

   private:
    Meter& meter_;
    bool begins_iteration_;
    Clock::time_point start_ = Clock::now();
  };

  void count_batch(std::uint64_t rows, const Tally& tally) {
    const std::lock_guard lock(mutex_);
    counts_.samples += rows;
    counts_.batches += 1;
    counts_.skipped += tally.skipped.size();
    counts_.bytes_read += tally.bytes_read;
    counts_.jpeg += tally.jpeg;
  }

  Stats read() const {
    const std::lock_guard lock(mutex_);
    Stats stats = counts_;
    if (iterated_ > Seconds::zero()) {
      stats.samples_per_second = static_cast<double>(stats.samples) / iterated_.count();
      stats.wait_fraction = waited_ / iterated_;
    }
    return stats;
  }

 private:
  mutable std::mutex mutex_;  // Guards all members.
  Stats counts_;
  Seconds waited_{};
  Seconds iterated_{};
  Clock::time_point last_wait_ended_;
};

}  // namespace dlfeed::detail
