#pragma once

#include <algorithm>
#include <cstddef>

namespace dlfeed::detail {

/// Chooses the number of reads in flight. It starts from the latency that workers measured, and doubles while they wait
/// for data and the latency stays level. If doubling only raises the latency, the limit is the bandwidth, and it halves
/// again.
class DepthControl {
 public:
  static constexpr std::size_t kLeast = 4;
  static constexpr std::size_t kMost = 256;

  /// `demand` is the reads a second that the workers could use.
  void start(double latency, double demand) {
    // Latencies scatter, and the samples are needed in order.
    constexpr double kMargin = 2;
    depth_ = std::max(depth_, static_cast<std::size_t>(std::min(kMost / 4.0, kMargin * latency * demand)));
  }

  /// Adjusts the depth after a period of many reads, whose mean latency is given.
  void update(double latency, bool workers_waited) {
    constexpr double kWorthwhile = 1.6;
    constexpr int kPeriodsOfRest = 30;
    const bool only_queued = latency_before_ > 0 && latency > kWorthwhile * latency_before_;
    latency_before_ = 0;
    if (only_queued) {
      depth_ /= 2;
      rest_ = kPeriodsOfRest;
    } else if (rest_ > 0) {
      --rest_;
    } else if (workers_waited && 2 * depth_ <= kMost) {
      depth_ *= 2;
      latency_before_ = latency;
    }
  }

  std::size_t depth() const { return depth_; }

 private:
  std::size_t depth_ = kLeast;
  /// The latency before the last doubling, during the period after it. Otherwise 0.
  double latency_before_ = 0;
  int rest_ = 0;
};

}  // namespace dlfeed::detail
