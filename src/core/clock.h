#pragma once

#include <sys/resource.h>

#include <chrono>
#include <ctime>
#include <thread>

namespace dlfeed {

using Seconds = std::chrono::duration<double>;

}  // namespace dlfeed

namespace dlfeed::detail {

using TimePoint = std::chrono::steady_clock::time_point;

/// What stats and tuning measure time with. It is the real one, unless a test overrides it. Timeouts do not use it.
class Clock {
 public:
  virtual TimePoint now() const { return std::chrono::steady_clock::now(); }
  virtual void sleep_for(std::chrono::duration<double> length) const { std::this_thread::sleep_for(length); }

  /// How often the calling thread has blocked. Being preempted does not count.
  virtual long times_blocked() const {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  }

  /// The time for which the calling thread has run.
  virtual std::chrono::nanoseconds cpu_time() const {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }
};

/// It has no destructor, so detached threads can use it while the process exits.
inline constexpr Clock kRealClock;

}  // namespace dlfeed::detail
