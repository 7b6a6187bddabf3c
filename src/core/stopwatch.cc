#include "core/stopwatch.h"

#include <sys/resource.h>

#include <ctime>

namespace dlfeed {
namespace {

std::chrono::nanoseconds cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Stopwatch::Stopwatch(Work work, std::vector<Lap>* laps)
    : outer_(std::exchange(running_, this)), laps_(laps), work_(work) {
  has_slept();
  lap_start_ = Clock::now();
}

const Stopwatch::Result& Stopwatch::read() {
  end_lap(work_, Clock::now());
  return result_;
}

void Stopwatch::end_lap(Work as, Clock::time_point now) {
  result_.seconds[static_cast<std::size_t>(as)] += std::chrono::duration<double>(now - lap_start_).count();
  if (laps_ != nullptr) laps_->push_back({as, lap_start_, now});
  lap_start_ = now;
}

/// Since the last call. A read is also slow if it is large, or if its thread has to give way to another.
bool Stopwatch::has_slept() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(sleeps_, usage.ru_nvcsw) != usage.ru_nvcsw;
}

void TimedRead::start_cpu_clock() { cpu_at_start_ = cpu_time_of_thread(); }

/// A read of many megabytes from the page cache often sleeps for a moment, while it faults in new memory.
bool TimedRead::was_mostly_copying(Stopwatch::Clock::duration length) const {
  return cpu_at_start_ && cpu_time_of_thread() - *cpu_at_start_ > length / 4;
}

TimedRead::~TimedRead() {
  constexpr std::chrono::microseconds kQuickestDevice{40};
  if (watch_ == nullptr) return;
  const Stopwatch::Clock::time_point now = Stopwatch::Clock::now();
  if (now - start_ < kQuickestDevice || start_ < watch_->lap_start_ || !watch_->has_slept()) return;
  if (was_mostly_copying(now - start_)) return;
  watch_->end_lap(watch_->work_, start_);
  watch_->end_lap(Work::kStorage, now);
  ++watch_->result_.stalls;
}

}  // namespace dlfeed
