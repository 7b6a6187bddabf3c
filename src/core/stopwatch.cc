#include "core/stopwatch.h"

namespace dlfeed::detail {

void Stopwatch::end_lap(Work as, TimePoint now) {
  result_.seconds[static_cast<std::size_t>(as)] += std::chrono::duration<double>(now - lap_start_).count();
  if (laps_ != nullptr) laps_->push_back({as, lap_start_, now});
  lap_start_ = now;
}

void TimedRead::finish() {
  const Clock& clock = watch_->clock_;
  const TimePoint now = clock.now();
  if (now - start_ < latency_ || start_ < watch_->lap_start_) return;
  // A read from the page cache is slow too if it is large, or if its thread is preempted.
  const long times_blocked = clock.times_blocked();
  if (std::exchange(watch_->times_blocked_, times_blocked) == times_blocked) return;
  // A read of many megabytes from the page cache often blocks for a moment, while it faults in new memory.
  if (cpu_at_start_ && clock.cpu_time() - *cpu_at_start_ > (now - start_) / 4) return;
  watch_->end_lap(watch_->work_, start_);
  watch_->end_lap(Work::kStorage, now);
  ++watch_->result_.stalls;
}

}  // namespace dlfeed::detail
