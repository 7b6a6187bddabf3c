#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "core/stopwatch.h"
#include "dlfeed/stats.h"
#include "io/read_scope.h"
#include "loader/counted_buffer.h"
#include "loader/memory_budget.h"

namespace dlfeed::detail {

/// Where the workers' time and memory have gone, and what the cache has served. Safe from any thread, with no lock.
class WorkerStats {
 public:
  using Clock = Stopwatch::Clock;

  /// Only its own worker changes it.
  class alignas(64) Counters {
   public:
    void add(Work work, double seconds) {
      std::atomic<double>& sum = seconds_[static_cast<std::size_t>(work)];
      sum.store(sum.load(std::memory_order_relaxed) + seconds, std::memory_order_relaxed);
    }
    void count_rows(std::uint64_t rows) {
      rows_.store(rows_.load(std::memory_order_relaxed) + rows, std::memory_order_relaxed);
    }
    void set_scratch(std::size_t bytes) {
      scratch_bytes_.store(bytes > MemoryBudget::kSmallScratch ? bytes : 0, std::memory_order_relaxed);
    }
    /// A wait that is still under way counts too.
    void begin_idling(Clock::time_point now) { idle_since_.store(now, std::memory_order_relaxed); }
    void end_idling(Clock::time_point now) {
      const Clock::time_point since = idle_since_.load(std::memory_order_relaxed);
      idle_since_.store({}, std::memory_order_relaxed);
      add(Work::kIdle, std::chrono::duration<double>(now - since).count());
    }

   private:
    friend class WorkerStats;
    std::array<std::atomic<double>, kKindsOfWork> seconds_{};
    std::atomic<Clock::time_point> idle_since_{};
    std::atomic<std::uint64_t> rows_ = 0;
    std::atomic<std::size_t> scratch_bytes_ = 0;
  };

  explicit WorkerStats(std::size_t workers) : counters_(workers) {}

  Counters& counters(std::size_t worker) { return counters_[worker]; }

  void count(const io::CacheCounts& counts) {
    if (counts.hit_bytes != 0) hit_bytes_ += counts.hit_bytes;
    if (counts.missed_bytes != 0) missed_bytes_ += counts.missed_bytes;
  }

  StageSeconds seconds() const {
    std::array<double, kKindsOfWork> sums{};
    for (const Counters& counters : counters_) {
      for (std::size_t work = 0; work < kKindsOfWork; ++work) sums[work] += counters.seconds_[work];
      const Clock::time_point since = counters.idle_since_;
      if (since != Clock::time_point()) sums.back() += std::chrono::duration<double>(Clock::now() - since).count();
    }
    return {sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]};
  }

  void count_fetched(std::uint64_t rows) { rows_fetched_.fetch_add(rows, std::memory_order_relaxed); }
  std::uint64_t rows_fetched() const { return rows_fetched_; }

  std::uint64_t rows() const {
    std::uint64_t sum = 0;
    for (const Counters& counters : counters_) sum += counters.rows_;
    return sum;
  }

  /// For the rows that wait outside their batch.
  const ByteCount& set_aside() const { return set_aside_; }

  std::size_t scratch_bytes() const {
    std::size_t sum = 0;
    for (const Counters& counters : counters_) sum += counters.scratch_bytes_;
    return sum;
  }

  std::optional<CacheStats> cache() const {
    return hit_bytes_ + missed_bytes_ == 0 ? std::nullopt : std::optional(CacheStats{hit_bytes_, missed_bytes_});
  }

 private:
  std::vector<Counters> counters_;
  const ByteCount set_aside_ = new_byte_count();
  std::atomic<std::uint64_t> rows_fetched_ = 0;
  std::atomic<std::uint64_t> hit_bytes_ = 0;
  std::atomic<std::uint64_t> missed_bytes_ = 0;
};

}  // namespace dlfeed::detail
