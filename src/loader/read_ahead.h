#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "core/threads.h"
#include "dlfeed/loader.h"
#include "io/planned_reads.h"
#include "loader/buffer_pool.h"
#include "loader/depth_control.h"
#include "loader/pipeline_config.h"
#include "loader/scheduled_batch.h"
#include "loader/stats_collector.h"
#include "loader/trace.h"

namespace dlfeed::detail {

/// Some neighbouring rows of a batch, which are located together, so that neighbours in the file share a read.
struct ReadGroup {
  std::size_t begin = 0;
  std::size_t end = 0;
  PlannedReads planned{};
  /// The memory of each planned read.
  std::vector<BufferPool::Buffer> buffers{};
  /// Reads that have not finished. Locating the rows counts as one.
  std::size_t reads_left = 1;
  std::size_t rows_left = 0;
  /// How much of the read-ahead window it takes. An estimate until its reads are done.
  std::uint64_t bytes = 0;
  bool is_released = false;
};

/// The reads of one batch. ReadAhead's mutex guards it.
struct BatchReads {
  /// A copy, because a worker changes the row of a bad sample.
  ScheduledBatch batch;
  /// Rows before this one have a ReadGroup, or will get none.
  std::size_t planned = 0;
  /// Workers are reading the rows before this themselves. It is set without the lock.
  std::atomic<std::size_t> begun = 0;
  std::vector<std::shared_ptr<ReadGroup>> groups;
  bool is_dropped = false;
};

/// Threads that fetch what the workers are going to read. They start when workers stall on the storage, and go idle
/// when reads no longer stall, so data in the page cache costs nothing. Safe from any thread.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  /// `depth` is the number of reads in flight. Without one, DepthControl chooses it.
  ReadAhead(std::shared_ptr<const PipelineConfig> config, std::optional<std::size_t> depth, std::size_t workers,
            std::shared_ptr<StatsCollector> stats, std::shared_ptr<Trace> trace);

  // For the trainer.

  /// Announces a batch. Batches must be added in the order of their delivery.
  std::shared_ptr<BatchReads> add(const ScheduledBatch& batch);
  /// Forgets that many of the oldest batches.
  void drop(std::size_t batches);
  /// How many rows it wants announced, beyond those of the pending batches.
  std::size_t rows_wanted() const { return rows_wanted_.load(std::memory_order_relaxed); }
  /// The limit on reads in flight, or 0 while idle.
  std::size_t depth() const;
  /// The size of its buffers, in use and spare.
  std::size_t memory_bytes() const { return buffer_pool_.bytes(); }
  /// Whether a read is under way, or waits for a thread.
  bool is_reading() const;
  /// A line for the error of a timeout, or nothing.
  std::string describe() const;
  /// Stops permanently, and wakes the workers that wait.
  void stop();
  void join_or_detach(TimePoint deadline);

  // For workers.

  /// Starts reading ahead. Reads take `latency` seconds, one worker could consume `demand` of them a second, and a row
  /// reads `bytes_in_row`.
  void activate(double latency, double demand, double bytes_in_row);
  /// Waits for the group that has `row`. Null means that the worker reads rows up to `end` itself.
  std::shared_ptr<ReadGroup> wait_for(BatchReads& batch_reads, std::size_t row, std::size_t end);
  /// Reports that `rows` of the group are made. Its memory is reused once all are.
  void note_used(ReadGroup& group, std::size_t rows);

 private:
  /// A read that waits for a thread: the one at `number` in the group's plan.
  struct Read {
    std::shared_ptr<ReadGroup> group;
    std::size_t number;
  };
  /// The measurements since the depth was last adjusted.
  struct Period {
    TimePoint start;
    std::uint64_t reads = 0;
    std::uint64_t stalls = 0;
    double read_seconds = 0;
    double waited_seconds = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  void serve(std::size_t thread);
  void notify_threads(std::size_t jobs);
  bool window_has_space() const;
  std::shared_ptr<BatchReads> next_to_plan();
  void plan(const std::shared_ptr<BatchReads>& batch_reads, Lock& lock);
  IoContext io_context(CacheStats& cached) const;
  PlannedReads locate(const ScheduledBatch& batch, std::size_t begin, std::size_t end) const;
  void fetch(const Read& queued, std::size_t thread, Lock& lock);
  void finish_read(ReadGroup& group);
  void release(ReadGroup& group);
  void adjust_depth(const Stopwatch::Result& read);
  std::size_t limit() const { return fixed_depth_.value_or(control_.depth()); }

  const std::shared_ptr<const PipelineConfig> config_;
  const std::optional<std::size_t> fixed_depth_;
  const std::size_t workers_;
  const std::shared_ptr<StatsCollector> stats_;
  const std::shared_ptr<Trace> trace_;
  BufferPool buffer_pool_;
  std::atomic<std::size_t> rows_wanted_ = 0;
  /// Whether it is reading ahead, or still holds a group.
  std::atomic<bool> is_in_use_ = false;

  mutable std::mutex mutex_;  // Guards the members below, the batches and the groups. It is not held during a read.
  std::condition_variable work_came_;
  std::condition_variable group_changed_;
  std::deque<std::shared_ptr<BatchReads>> batches_;
  /// How many of the oldest batches are wholly planned.
  std::size_t batches_planned_ = 0;
  std::deque<Read> reads_;
  DetachableThreads threads_;
  std::size_t busy_ = 0;
  std::size_t groups_held_ = 0;
  std::uint64_t bytes_held_ = 0;
  /// Moving means over the latest groups.
  double bytes_in_row_ = 1 << 20;
  double reads_in_row_ = 1;
  bool has_measured_ = false;
  DepthControl control_;
  Period period_{};
  bool is_active_ = false;
  bool is_stopped_ = false;
};

}  // namespace dlfeed::detail
