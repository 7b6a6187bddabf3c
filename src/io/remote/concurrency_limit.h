#pragma once

#include <algorithm>
#include <cstddef>

namespace dlfeed::io {

/// How many requests one host is sent at once. It doubles in each round trip until the host first throttles, so that
/// the first batch does not wait for hundreds of handshakes. From then on each throttled answer takes one request away,
/// and twenty good ones add one. So the odd 503 costs little, and a host that has a limit is held near that.
class ConcurrencyLimit {
 public:
  explicit ConcurrencyLimit(std::size_t most) : most_(static_cast<double>(most)), limit_(std::min(kFirst, most_)) {}

  std::size_t get() const { return static_cast<std::size_t>(limit_); }

  void note_answer() { limit_ = std::min(limit_ + (has_throttled_ ? kGrowth + 1 / limit_ : 1), most_); }

  /// `in_flight` counts the throttled request too. A limit far above that has never been tried.
  void note_throttled(std::size_t in_flight) {
    has_throttled_ = true;
    limit_ = std::max(std::min(limit_, kFirst + 2 * static_cast<double>(in_flight)) - 1, 1.0);
  }

 private:
  static constexpr double kFirst = 32;
  static constexpr double kGrowth = 0.05;

  double most_;
  double limit_;
  bool has_throttled_ = false;
};

}  // namespace dlfeed::io
