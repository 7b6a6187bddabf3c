#pragma once

#include <memory>

#include "loader/pipeline_config.h"
#include "loader/read_ahead.h"
#include "loader/sample_processor.h"
#include "loader/work_queue.h"

namespace dlfeed::detail {

/// What all workers of a loader share.
struct WorkerContext {
  std::shared_ptr<const PipelineConfig> config;
  std::shared_ptr<WorkQueue> queue;
  std::shared_ptr<StatsCollector> stats;
  /// `trace` and `read_ahead` are null where the loader has none.
  std::shared_ptr<Trace> trace;
  std::shared_ptr<ReadAhead> read_ahead{};
  /// The number of workers. With no threads it is 1, for the trainer's thread.
  std::size_t workers;
};

/// Takes tasks from the queue and runs them. It holds shared ownership of all that it touches, so that its thread can
/// be detached while stuck in a read.
class Worker {
 public:
  Worker(WorkerContext context, std::size_t number);

  /// Does one task, and returns false if it got none.
  bool work(bool wait);

  void release_scratch();

  const Activity& activity() const { return activity_; }

 private:
  /// Time lost waiting for storage in the latest tasks, which decides when to start reading ahead.
  struct Stalls {
    std::uint64_t count = 0;
    std::uint64_t rows = 0;
    double seconds = 0;
    double other_seconds = 0;
  };

  void work_on_rows(const Task& task);
  void work_on_stripe(const Task& task);
  void finalize(PendingBatch& pending);
  void complete(PendingBatch& pending);
  BatchStatus make_rows(const Task& task);
  std::shared_ptr<ReadGroup> wait_for_group(const Task& task, std::size_t row);
  void make_timed_row(const Task& task, std::size_t row, IoContext io, BatchStatus& status);
  /// The time since the last call. All of it goes into the stats, so they add up to the time that has passed.
  Seconds lap();
  void account_for(Seconds length, double bytes_in_row);

  Activity activity_;
  WorkerContext context_;
  std::size_t number_;
  const Clock& clock_;
  TimePoint lap_start_;
  StatsCollector::Counters& counters_;
  WorkQueue::TaskSize task_size_;
  SampleProcessor processor_;
  /// Timings of the current task: its one timed row, and its waits for the read-ahead.
  Stopwatch::Result timed_;
  Seconds waited_{};

  std::vector<Stopwatch::Lap> laps_;
  Stalls stalls_;
};

}  // namespace dlfeed::detail
