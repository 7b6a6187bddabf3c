#pragma once

#include <chrono>
#include <functional>

namespace dlfeed {

/// Calls a function about 20 times a second from a loop whose turns may be very short.
class Heartbeat {
 public:
  /// The function may be empty, and must outlive it.
  explicit Heartbeat(const std::function<void()>& function) : function_(function) {}

  /// Call it in each turn.
  void poll() {
    constexpr unsigned kTurnsBetweenLooks = 16;
    if (!function_ || ++turns_ % kTurnsBetweenLooks != 0 || std::chrono::steady_clock::now() < next_) return;
    function_();
    next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  }

 private:
  const std::function<void()>& function_;
  unsigned turns_ = 0;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace dlfeed
