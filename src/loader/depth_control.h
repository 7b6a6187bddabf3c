#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "dlfeed/file_system.h"

namespace dlfeed::detail {

/// Chooses the number of reads in flight. It starts from the latency that workers measured, and doubles while they wait
/// for data and the latency stays level. If doubling only raises the latency, the limit is the bandwidth, and it halves
/// again.
class DepthControl {
 public:
  static constexpr std::size_t kLeast = 4;

  /// Sets the first depth. `latency` is in seconds, and `demand` is the reads a second that the workers could use.
  void start(double latency, double demand) {
    // Latencies scatter, and the samples are needed in order.
    constexpr double kMargin = 2;
    depth_ = std::max(depth_,
                      static_cast<std::size_t>(std::min(static_cast<double>(most()) / 4, kMargin * latency * demand)));
  }

  /// From now on the depth is all that the store allows. That suits a remote one, which holds requests back by itself.
  void use_most() { uses_most_ = true; }

  /// Adjusts the depth after a period of many reads, whose mean latency is given.
  void update(double latency, bool workers_waited) {
    constexpr double kWorthwhile = 1.6;
    constexpr int kPeriodsOfRest = 30;
    if (uses_most_) return;
    const bool only_queued = latency_before_ > 0 && latency > kWorthwhile * latency_before_;
    latency_before_ = 0;
    if (only_queued) {
      depth_ /= 2;
      rest_ = kPeriodsOfRest;
    } else if (rest_ > 0) {
      --rest_;
    } else if (workers_waited && 2 * depth_ <= most()) {
      depth_ *= 2;
      latency_before_ = latency;
    }
  }

  /// Keeps the depth within what a store allows. Of several stores, the lowest limit counts.
  void note_store(std::size_t most_in_flight) {
    most_ = std::clamp<std::size_t>(most_in_flight, 1, most_.value_or(SIZE_MAX));
  }

  std::size_t depth() const { return uses_most_ ? most() : std::min(depth_, most()); }

 private:
  std::size_t most() const { return most_.value_or(StorageTraits().most_in_flight); }

  std::optional<std::size_t> most_;
  std::size_t depth_ = kLeast;
  /// The latency before the last doubling, during the period after it. Otherwise 0.
  double latency_before_ = 0;
  int rest_ = 0;
  bool uses_most_ = false;
};

}  // namespace dlfeed::detail
