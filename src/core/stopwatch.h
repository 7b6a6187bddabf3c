#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace dlfeed {

/// What a thread's time goes on. `StageSeconds` says what each means.
enum class Work : std::uint8_t { kStorage, kReading, kSteps, kCallables, kGil, kIdle };
inline constexpr std::size_t kKindsOfWork = 6;

/// Divides a thread's time among kinds of work, for as long as it lives. The code that does the work says so through
/// `Timed`, which does nothing on a thread that has no stopwatch.
class Stopwatch {
 public:
  using Clock = std::chrono::steady_clock;
  struct Lap {
    Work work;
    Clock::time_point begin;
    Clock::time_point end;
  };
  struct Result {
    std::array<double, kKindsOfWork> seconds{};
    /// Reads that had to wait for the storage.
    std::uint64_t stalls = 0;
  };

  /// `laps`, unless null, gets each stretch of one kind of work.
  explicit Stopwatch(Work work, std::vector<Lap>* laps = nullptr);
  ~Stopwatch() { running_ = outer_; }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

  const Result& read();

 private:
  friend class Timed;
  friend class TimedRead;
  void end_lap(Work as, Clock::time_point now);
  bool has_slept();

  static inline thread_local Stopwatch* running_ = nullptr;
  Stopwatch* outer_;
  std::vector<Lap>* laps_;
  Work work_;
  long sleeps_ = 0;
  Clock::time_point lap_start_;
  Result result_;
};

class Timed {
 public:
  explicit Timed(Work work) : watch_(Stopwatch::running_) {
    if (watch_ != nullptr) outer_ = change_to(work);
  }
  ~Timed() {
    if (watch_ != nullptr) change_to(outer_);
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;

 private:
  Work change_to(Work work) {
    watch_->end_lap(watch_->work_, Stopwatch::Clock::now());
    return std::exchange(watch_->work_, work);
  }

  Stopwatch* watch_;
  Work outer_ = Work::kIdle;
};

/// A read, which counts as `kStorage` if the page cache did not have the bytes.
class TimedRead {
 public:
  TimedRead() : watch_(Stopwatch::running_) {
    if (watch_ != nullptr) start_ = Stopwatch::Clock::now();
  }
  ~TimedRead();
  TimedRead(const TimedRead&) = delete;
  TimedRead& operator=(const TimedRead&) = delete;

  /// Call it before the bytes are read.
  void note_size(std::size_t bytes) {
    if (watch_ != nullptr && bytes >= kLargeRead) start_cpu_clock();
  }

 private:
  static constexpr std::size_t kLargeRead = std::size_t{16} << 20;

  void start_cpu_clock();
  bool was_mostly_copying(Stopwatch::Clock::duration length) const;

  Stopwatch* watch_;
  Stopwatch::Clock::time_point start_;
  /// Only for a large read, because asking costs a system call.
  std::optional<std::chrono::nanoseconds> cpu_at_start_;
};

}  // namespace dlfeed
