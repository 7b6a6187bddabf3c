#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/clock.h"

namespace dlfeed::io {

/// Says when a request to one host is a straggler, and is worth sending again: when it has taken half as long again as
/// nine in ten recent ones. About one request in ten at most is sent again, so that a host that is slow for all gets
/// little more to do.
class HedgingPolicy {
 public:
  void note_answer(Seconds duration, std::uint64_t bytes) {
    constexpr std::size_t kAnswersBetweenUpdates = 16;
    durations_[answers_++ % durations_.size()] = duration;
    mean_bytes_ += (static_cast<double>(bytes) - mean_bytes_) / static_cast<double>(known());
    allowance_ = std::min(allowance_ + kShare, kLargestBurst);
    if (answers_ > kAnswersBetweenUpdates && answers_ % kAnswersBetweenUpdates != 0) return;
    auto sorted = durations_;
    const auto tenth_slowest = sorted.begin() + known() * 9 / 10;
    std::nth_element(sorted.begin(), tenth_slowest, sorted.begin() + known());
    delay_ = std::max(1.5 * *tenth_slowest, kShortestDelay);
  }

  /// For a request of that many bytes, or 0 if they are not known.
  Seconds delay(std::uint64_t bytes) const {
    // Up to this size, a request's time is mostly latency.
    constexpr double kSmallBytes = 1 << 20;
    return delay_ * std::max(static_cast<double>(bytes) / std::max(mean_bytes_, kSmallBytes), 1.0);
  }

  /// Whether one more request may be sent again, which it then counts.
  bool take_allowance(detail::TimePoint now) {
    // Answers refill the allowance, and none may come while all else waits for a straggler.
    if (allowance_ < 1 && now - last_taken_ < 4 * delay_) return false;
    allowance_ = std::max(allowance_ - 1, 0.0);
    last_taken_ = now;
    return true;
  }

 private:
  static constexpr double kShare = 0.1;
  static constexpr double kLargestBurst = 16;
  /// Shorter waits are the scheduling of this machine.
  static constexpr Seconds kShortestDelay{0.05};

  std::size_t known() const { return std::min(answers_, durations_.size()); }

  std::array<Seconds, 128> durations_{};
  std::size_t answers_ = 0;
  double mean_bytes_ = 0;
  Seconds delay_{0.5};
  double allowance_ = 4;
  detail::TimePoint last_taken_{};
};

}  // namespace dlfeed::io
