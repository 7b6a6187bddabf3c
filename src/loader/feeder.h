#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>
#include <set>

#include "cuda/gpu_watch.h"
#include "dlfeed/loader.h"
#include "loader/crew.h"
#include "loader/meter.h"
#include "loader/prefetcher.h"

namespace dlfeed::detail {

/// The inside of a Loader, which its iterations share: it hands finished batches to the trainer, in order.
class Feeder : public std::enable_shared_from_this<Feeder> {
 public:
  /// With `reads_cold`, each of its reads first drops its pages from the page cache.
  Feeder(DatasetPtr dataset, const LoaderOptions& options, bool reads_cold = false);

  /// Of steps that will probably not do what is meant. The caller passes them on.
  const std::vector<std::string>& warnings() const { return recipe_->program.warnings; }

  /// `iteration` is empty at an iteration's first call, and gets its number.
  std::optional<Batch> next(std::optional<std::uint64_t>& iteration);
  std::optional<Batch> peek(std::uint64_t iteration);

  const DatasetPtr& dataset() const { return recipe_->dataset; }
  Sampling& sampling();
  Stats stats() const;
  bool is_reading_ahead() const { return place_.read_ahead && place_.read_ahead->is_reading(); }
  void close(std::optional<Seconds> patience);

 private:
  bool is_forked() const;
  void check_not_forked() const;
  std::uint64_t begin_iteration();
  std::shared_ptr<Draft> wait_for_front();
  void report_skips(Draft& draft);
  void report_warnings(const Draft& draft);
  Batch deliver(std::shared_ptr<Draft> draft, std::uint64_t iteration);
  void refill();

  std::shared_ptr<const Recipe> recipe_;
  Sampling sampling_;
  std::size_t num_workers_;
  std::size_t prefetch_;
  std::optional<Seconds> timeout_;
  std::function<void()> while_waiting_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<WorkQueue> queue_;
  Workplace place_;
  cuda::GpuWatch gpu_;
  Crew crew_;

  Meter meter_;
  std::atomic<pid_t> process_of_threads_ = 0;
  std::atomic<bool> closed_ = false;

  /// Set while a thread is in `next` or `peek`. Only that thread uses the members below.
  std::atomic_flag busy_;
  Prefetcher prefetcher_;
  std::unique_ptr<Worker> own_worker_;  // Where there are no threads.
  Scratch scratch_;                     // For the steps of a batch that no worker could settle.

  std::uint64_t bad_in_a_row_ = 0;
  /// Each warning of the steps is given once.
  std::set<std::string> warned_;
  /// For the next call.
  std::exception_ptr interruption_;
};

}  // namespace dlfeed::detail
