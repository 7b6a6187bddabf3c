#pragma once

#include <chrono>
#include <mutex>

#include "dlfeed/loader.h"
#include "loader/pending_batch.h"

namespace dlfeed::detail {

/// The counts and times of `Stats`. Safe from any thread.
class DeliveryStats {
 public:
  using Clock = std::chrono::steady_clock;

  /// Times one call for a batch, however it ends.
  class Wait {
   public:
    Wait(DeliveryStats& stats, bool begins_iteration) : delivery_stats_(stats), begins_iteration_(begins_iteration) {}
    ~Wait() {
      const Clock::time_point now = Clock::now();
      const std::lock_guard lock(delivery_stats_.mutex_);
      delivery_stats_.waited_ += now - start_;
      delivery_stats_.iterated_ += now - (begins_iteration_ ? start_ : delivery_stats_.last_wait_ended_);
      delivery_stats_.last_wait_ended_ = now;
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

   private:
    DeliveryStats& delivery_stats_;
    bool begins_iteration_;
    Clock::time_point start_ = Clock::now();
  };

  void count_batch(std::uint64_t rows, const BatchStatus& status) {
    const std::lock_guard lock(mutex_);
    counts_.samples += rows;
    counts_.batches += 1;
    counts_.skipped += status.skipped.size();
    counts_.bytes_read += status.bytes_read;
    counts_.jpeg += status.jpeg;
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
