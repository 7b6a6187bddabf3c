#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/stopwatch.h"
#include "dlfeed/loader.h"
#include "loader/batch_status.h"
#include "loader/counted_buffer.h"

namespace dlfeed::detail {

/// Applies the rule that `Stats::bottleneck` states.
Bottleneck bottleneck_of(double wait_fraction, const StageSeconds& seconds);

/// What a thread's `IoContext` counts into.
struct IoCounts {
  CacheStats cached;
  RequestCounts requests;
};

/// Collects the counts and times of `Stats` from all of a loader's threads. Safe from any thread.
class StatsCollector {
 public:
  /// One worker's figures. Only that worker changes them, so they need no lock.
  class alignas(64) Counters {
   public:
    void add(Work work, Seconds time) { increase(seconds_[static_cast<std::size_t>(work)], time.count()); }
    void count_rows(std::uint64_t rows) { increase(rows_, rows); }
    void set_scratch(std::size_t bytes) { scratch_bytes_.store(bytes, std::memory_order_relaxed); }
    /// Lets `read` count a wait for work that is still under way. `kNotIdle` ends it.
    void set_idle_since(TimePoint start) { idle_since_.store(start, std::memory_order_relaxed); }
    static constexpr TimePoint kNotIdle = TimePoint::max();

   private:
    friend class StatsCollector;
    template <typename T>
    static void increase(std::atomic<T>& sum, T more) {
      sum.store(sum.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
    }

    std::array<std::atomic<double>, kKindsOfWork> seconds_{};
    std::atomic<TimePoint> idle_since_ = kNotIdle;
    std::atomic<std::uint64_t> rows_ = 0;
    std::atomic<std::size_t> scratch_bytes_ = 0;
  };

  /// Times one call of the trainer for a batch, however it ends.
  class Wait {
   public:
    Wait(StatsCollector& stats, bool begins_iteration)
        : stats_(stats), begins_iteration_(begins_iteration), start_(stats.clock_.now()) {}
    ~Wait();
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

    TimePoint start() const { return start_; }

   private:
    StatsCollector& stats_;
    bool begins_iteration_;
    TimePoint start_;
  };

  StatsCollector(std::size_t workers, const Clock& clock) : clock_(clock), counters_(workers) {}

  Counters& counters(std::size_t worker) { return counters_[worker]; }
  /// The bytes of the rows that wait outside their batch.
  const ByteCount& set_aside() const { return set_aside_; }
  void count_io(const IoCounts& more);
  void count_fetched(std::uint64_t rows) { rows_fetched_.fetch_add(rows, std::memory_order_relaxed); }
  void count_delivered(std::uint64_t rows, const BatchStatus& status);

  Stats read() const;

 private:
  const Clock& clock_;
  std::vector<Counters> counters_;
  const ByteCount set_aside_ = new_byte_count();
  std::atomic<std::uint64_t> rows_fetched_ = 0;
  std::atomic<std::uint64_t> hit_bytes_ = 0;
  std::atomic<std::uint64_t> missed_bytes_ = 0;

  mutable std::mutex mutex_;  // Guards the members below. All but the first are the trainer's.
  RequestCounts requests_;
  Stats delivered_;
  Seconds waited_{};
  Seconds iterated_{};
  TimePoint last_wait_ended_;
};

}  // namespace dlfeed::detail
