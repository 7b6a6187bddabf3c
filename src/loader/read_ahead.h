#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "core/threads.h"
#include "dlfeed/loader.h"
#include "loader/block_window.h"
#include "loader/depth_control.h"
#include "loader/read_group.h"
#include "loader/stats_collector.h"
#include "loader/trace.h"

namespace dlfeed::detail {

/// Threads that fetch what the workers are going to read. They start when workers stall on the storage, and go idle
/// when reads no longer stall, so data in the page cache costs nothing. On a mount each read in flight takes a thread.
/// A remote store needs none for that, so there two threads start and finish all reads. Safe from any thread.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  /// `depth` is the number of reads in flight. Without one, DepthControl chooses it.
  ReadAhead(std::shared_ptr<const PipelineConfig> config, std::optional<std::size_t> depth, std::size_t workers,
            std::optional<samplers::BlockShape> blocks, std::shared_ptr<StatsCollector> stats,
            std::shared_ptr<Trace> trace);

  // For the trainer.

  /// Starts reading ahead at once if the dataset is remote, with no wait for a worker to stall.
  void activate_if_remote();
  /// Announces a batch. Batches must be added in the order of their delivery.
  std::shared_ptr<BatchReads> add(const ScheduledBatch& batch);
  /// Forgets that many of the oldest batches.
  void drop(std::size_t batches);
  /// How many rows it wants announced, beyond those of the pending batches.
  std::size_t rows_wanted() const { return rows_wanted_.load(std::memory_order_relaxed); }
  /// The limit on reads in flight, or 0 while idle.
  std::size_t depth() const;
  /// The size of its buffers, in use and spare.
  std::size_t memory_bytes() const { return buffer_pool_->bytes() + (blocks_ ? blocks_->pool().bytes() : 0); }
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
  ReadGroupPtr wait_for(BatchReads& batch_reads, std::size_t row, std::size_t end);
  /// Reports that `rows` of the group are made. Its memory is reused once all are.
  void note_used(ReadGroup& group, std::size_t rows);

 private:
  /// The read at `number` in the group's plan.
  struct Read {
    ReadGroupPtr group;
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
  enum class BlockUse : std::uint8_t { kUndecided, kDeciding, kWhole, kNone };
  using Lock = std::unique_lock<std::mutex>;

  void start_reading();
  void go_idle();
  void serve(std::size_t thread);
  /// Does one job, and returns false if there is none.
  bool work(std::size_t thread, Lock& lock);
  void notify_threads(std::size_t jobs);
  bool window_has_space() const;
  std::shared_ptr<BatchReads> next_to_plan();
  void decide_on_blocks(const BatchReads& batch_reads, Lock& lock);
  void plan(const std::shared_ptr<BatchReads>& batch_reads, Lock& lock);
  void locate(const ReadGroupPtr& group, const ScheduledBatch& batch, Lock& lock);
  void fetch(const Read& queued, std::size_t thread, Lock& lock);
  void note_event(const Read& started);
  void finish_started(const Read& arrived, Lock& lock);
  void finish_read(ReadGroup& group);
  void measure(ReadGroup& group);
  void release(ReadGroup& group);
  void adjust_depth(const Stopwatch::Result& read);
  /// Runs `job` with no lock, as one of the busy threads. Returns how its time was spent.
  template <typename Job>
  Stopwatch::Result unlocked(Lock& lock, const Job& job);
  std::size_t limit() const { return fixed_depth_.value_or(control_.depth()); }

  const std::shared_ptr<const PipelineConfig> config_;
  const std::optional<std::size_t> fixed_depth_;
  const std::size_t workers_;
  const std::shared_ptr<StatsCollector> stats_;
  const std::shared_ptr<Trace> trace_;
  const std::shared_ptr<BufferPool> buffer_pool_;
  std::atomic<std::size_t> rows_wanted_ = 0;
  /// Whether it is reading ahead, or still holds a group.
  std::atomic<bool> is_in_use_ = false;

  mutable std::mutex mutex_;  // Guards the members below, the batches and the groups. It is not held during a read.
  std::condition_variable work_came_;
  std::condition_variable group_changed_;
  std::deque<std::shared_ptr<BatchReads>> batches_;
  /// How many of the oldest batches are wholly planned.
  std::size_t batches_planned_ = 0;
  /// Set under BlockSampler.
  std::optional<BlockWindow> blocks_;
  BlockUse block_use_ = BlockUse::kNone;
  /// Each block with a batch that needs it.
  std::deque<std::pair<ReadGroupPtr, std::shared_ptr<BatchReads>>> blocks_to_locate_;
  /// Reads that wait to be made or started, and started ones that wait to be finished.
  std::deque<Read> reads_;
  std::deque<Read> arrived_;
  DetachableThreads threads_;
  /// Threads that are at a job, and reads that are in flight with no thread.
  std::size_t busy_ = 0;
  std::size_t started_ = 0;
  bool is_remote_ = false;
  /// The most threads for a remote store. It grows whenever one has had to wait: for an index, the cache, or fsspec.
  std::size_t remote_threads_ = 2;
  std::size_t reads_traced_ = 0;
  std::size_t groups_held_ = 0;
  /// How many of the latest groups needed nothing from the storage.
  std::size_t groups_without_reads_ = 0;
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
