#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>
#include <set>

#include "cuda/gpu_watch.h"
#include "dlfeed/loader.h"
#include "loader/prefetcher.h"
#include "loader/worker_pool.h"

namespace dlfeed::detail {

/// The implementation of a Loader, shared with its iterations. It hands finished batches to the trainer, in order.
///
/// The parts of this folder fit together so: `Sampling` gives the rows of each batch, and the `Prefetcher` puts them
/// into the `WorkQueue` as a `PendingBatch`. Each `Worker` of the `WorkerPool` takes a `Task` of a few rows, and its
/// `SampleProcessor` reads, transforms and writes them into the batch's `Column`s, whose memory comes from the `Pool`.
/// On slow storage, `ReadAhead` fetches the bytes before the workers ask for them.
class LoaderImpl : public std::enable_shared_from_this<LoaderImpl> {
 public:
  LoaderImpl(DatasetPtr dataset, const LoaderOptions& options, const InternalOptions& internal = {});

  /// Warnings about transforms that will probably not do what is meant. The caller reports them.
  const std::vector<std::string>& warnings() const { return config_->program.warnings; }

  /// The next batch, or nothing at the end. `iteration` is empty at an iteration's first call, which sets it to the
  /// iteration's number.
  std::optional<Batch> next(std::optional<std::uint64_t>& iteration, std::uint64_t first_batch = 0);
  std::optional<Batch> peek(std::uint64_t iteration);

  const DatasetPtr& dataset() const { return config_->dataset; }
  Sampling& sampling();
  Stats stats() const;
  bool is_reading_ahead() const { return context_.read_ahead && context_.read_ahead->is_reading(); }
  void close(std::optional<Seconds> patience);

 private:
  bool is_forked() const;
  void check_not_forked() const;
  std::uint64_t begin_iteration(std::uint64_t first_batch);
  std::shared_ptr<PendingBatch> wait_for_front();
  void report_skips(PendingBatch& pending);
  void report_warnings(PendingBatch& pending);
  Batch deliver(PendingBatch& pending, std::uint64_t iteration);
  void refill();

  std::shared_ptr<const PipelineConfig> config_;
  Sampling sampling_;
  std::size_t num_workers_;
  std::size_t prefetch_;
  std::optional<Seconds> timeout_;
  std::function<void()> while_waiting_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<WorkQueue> queue_;
  WorkerContext context_;
  cuda::GpuWatch gpu_;
  WorkerPool worker_pool_;

  std::atomic<pid_t> process_of_threads_ = 0;
  std::atomic<bool> closed_ = false;

  /// Set while a thread is in `next` or `peek`. Only that thread uses the members below.
  std::atomic_flag busy_;
  Prefetcher prefetcher_;
  std::unique_ptr<Worker> own_worker_;  // Where there are no threads.
  Scratch scratch_;                     // For the steps of a batch that no worker could finalize.

  std::uint64_t bad_in_a_row_ = 0;
  /// Each warning of the steps is given once.
  std::set<std::string> warned_;
  /// An interruption that came while a batch was being delivered. The next call throws it.
  std::exception_ptr interruption_;
};

}  // namespace dlfeed::detail
