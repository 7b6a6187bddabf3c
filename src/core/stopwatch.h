#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/clock.h"

namespace dlfeed::detail {

/// What a thread spends its time on. `StageSeconds` says what each means.
enum class Work : std::uint8_t { kStorage, kReading, kSteps, kCallables, kGil, kIdle };
inline constexpr std::size_t kKindsOfWork = 6;

/// Divides one thread's time among kinds of work. The code that does the work gets the stopwatch in its context, and
/// tells it through `Timed` or `TimedRead`.
class Stopwatch {
 public:
  struct Lap {
    Work work;
    TimePoint begin;
    TimePoint end;
  };
  struct Result {
    std::array<double, kKindsOfWork> seconds{};
    /// Reads that had to wait for the storage.
    std::uint64_t stalls = 0;
  };

  /// It starts with `work`. `laps`, unless null, gets each stretch of one kind of work.
  Stopwatch(const Clock& clock, Work work, std::vector<Lap>* laps = nullptr)
      : clock_(clock), laps_(laps), work_(work), times_blocked_(clock.times_blocked()), lap_start_(clock.now()) {}

  const Result& read() {
    change_to(work_);
    return result_;
  }

 private:
  friend class Timed;
  friend class TimedRead;

  /// Returns the kind of work that ends.
  Work change_to(Work work) {
    end_lap(work_, clock_.now());
    return std::exchange(work_, work);
  }
  void end_lap(Work as, TimePoint now);

  const Clock& clock_;
  std::vector<Lap>* laps_;
  Work work_;
  long times_blocked_;
  TimePoint lap_start_;
  Result result_;
};

/// Counts its lifetime as one kind of work. With a null stopwatch it does nothing.
class Timed {
 public:
  Timed(Stopwatch* watch, Work work) : watch_(watch), outer_(watch != nullptr ? watch->change_to(work) : work) {}
  ~Timed() {
    if (watch_ != nullptr) watch_->change_to(outer_);
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;

 private:
  Stopwatch* watch_;
  Work outer_;
};

/// Counts its lifetime as `kStorage`, if that is at least the store's `latency` and the thread has blocked. With a null
/// stopwatch it does nothing.
class TimedRead {
 public:
  TimedRead(Stopwatch* watch, std::chrono::microseconds latency)
      : watch_(watch), latency_(latency), start_(watch != nullptr ? watch->clock_.now() : TimePoint()) {}
  ~TimedRead() {
    if (watch_ != nullptr) finish();
  }
  TimedRead(const TimedRead&) = delete;
  TimedRead& operator=(const TimedRead&) = delete;

  /// Call it before the bytes are read.
  void note_size(std::size_t bytes) {
    constexpr std::size_t kLargeRead = std::size_t{16} << 20;
    if (watch_ != nullptr && bytes >= kLargeRead) cpu_at_start_ = watch_->clock_.cpu_time();
  }

 private:
  void finish();

  Stopwatch* watch_;
  std::chrono::microseconds latency_;
  TimePoint start_;
  /// Set only for a large read, because asking costs a system call.
  std::optional<std::chrono::nanoseconds> cpu_at_start_;
};

}  // namespace dlfeed::detail
