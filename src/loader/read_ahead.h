#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "core/threads.h"
#include "dlfeed/loader.h"
#include "io/needs.h"
#include "io/read_scope.h"
#include "loader/buffer_stock.h"
#include "loader/depth_control.h"
#include "loader/recipe.h"
#include "loader/trace.h"
#include "loader/usage.h"
#include "samplers/schedule.h"

namespace dlfeed::detail {

/// Some neighbouring rows of a batch, which are located together, so that neighbours in the file share a read.
struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<io::Need> needs{};
  /// For each need. One that could not be read is empty, and the worker then meets the fault itself.
  std::vector<io::Piece> pieces{};
  std::vector<BufferStock::Buffer> buffers{};
  /// Locating counts as one.
  std::size_t reads_left = 1;
  std::size_t rows_left = 0;
  /// Its share of the window: an estimate until it is ready.
  std::uint64_t bytes = 0;
  bool is_released = false;
};

/// The reads of one batch. ReadAhead's mutex guards it.
struct Errand {
  std::vector<std::uint64_t> indices;
  /// The rows before this have a run, or will get none.
  std::size_t planned = 0;
  /// Workers are reading the rows before this themselves. It is set without the lock.
  std::atomic<std::size_t> begun = 0;
  std::vector<std::shared_ptr<Run>> runs;
  bool is_dropped = false;
};

/// Threads that fetch what the workers are going to read. They start when workers find themselves waiting for the
/// storage, and rest again when it has stopped waiting, so data in the page cache pays nothing. Safe from any thread.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  using Clock = std::chrono::steady_clock;

  /// Without a `depth`, it finds one.
  ReadAhead(std::shared_ptr<const Recipe> recipe, std::optional<std::size_t> depth, std::size_t workers,
            std::shared_ptr<Usage> usage, std::shared_ptr<Trace> trace);

  // For the trainer.

  /// In the order of the batches.
  std::shared_ptr<Errand> add(const std::vector<samplers::Row>& rows);
  /// Removes the oldest.
  void drop(std::size_t errands);
  /// How many rows it should know beyond the batches in preparation.
  std::size_t rows_wanted() const { return rows_wanted_.load(std::memory_order_relaxed); }
  /// 0 while it rests.
  std::size_t depth() const;
  /// Of its buffers.
  std::size_t memory_bytes() const { return stock_.bytes(); }
  /// Whether a read is under way, or waits for a thread.
  bool is_reading() const;
  /// A line for the error of a timeout, or nothing.
  std::string describe() const;
  /// For good. It wakes the workers that wait.
  void stop();
  void dismiss(Clock::time_point deadline);

  // For workers.

  /// Says that reads take `latency`, that one worker could use `demand` of them a second, and how much a row reads.
  void wake(double latency, double demand, double bytes_in_row);
  /// Waits for the run that has `row`. Null means that the worker reads rows up to `end` itself.
  std::shared_ptr<Run> wait_for(Errand& errand, std::size_t row, std::size_t end);
  void note_used(Run& run, std::size_t rows);

 private:
  struct Read {
    std::shared_ptr<Run> run;
    std::size_t number;
  };
  struct Period {
    Clock::time_point start = Clock::now();
    std::uint64_t reads = 0;
    std::uint64_t stalls = 0;
    double read_seconds = 0;
    double waited_seconds = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  void serve(std::size_t thread);
  void call_threads(std::size_t jobs);
  bool has_room() const;
  std::shared_ptr<Errand> next_to_plan();
  void plan(const std::shared_ptr<Errand>& errand, Lock& lock);
  void fetch(const Read& read, std::size_t thread, Lock& lock);
  void finish_read(Run& run);
  void release(Run& run);
  void review(const Stopwatch::Result& read);
  std::size_t limit() const { return fixed_depth_.value_or(control_.depth()); }

  const std::shared_ptr<const Recipe> recipe_;
  const std::optional<std::size_t> fixed_depth_;
  const std::size_t workers_;
  const std::shared_ptr<Usage> usage_;
  const std::shared_ptr<Trace> trace_;
  BufferStock stock_;
  std::atomic<std::size_t> rows_wanted_ = 0;
  /// Whether it is awake, or still holds a run.
  std::atomic<bool> is_in_use_ = false;

  mutable std::mutex mutex_;  // Guards the members below, the errands and the runs. It is not held during a read.
  std::condition_variable work_came_;
  std::condition_variable run_changed_;
  std::deque<std::shared_ptr<Errand>> errands_;
  /// How many of the oldest errands are wholly planned.
  std::size_t errands_planned_ = 0;
  std::deque<Read> reads_;
  LooseThreads threads_;
  std::size_t busy_ = 0;
  std::size_t runs_held_ = 0;
  std::uint64_t bytes_held_ = 0;
  /// Means of the latest runs.
  double bytes_in_row_ = 1 << 20;
  double reads_in_row_ = 1;
  bool has_measured_ = false;
  DepthControl control_;
  Period period_;
  bool is_awake_ = false;
  bool is_stopped_ = false;
};

}  // namespace dlfeed::detail
