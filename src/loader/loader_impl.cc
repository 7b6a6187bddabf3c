#include "loader/loader_impl.h"

#include <unistd.h>

#include <algorithm>

#include "chunks/cached_blocks.h"
#include "core/cpus.h"
#include "core/fail.h"
#include "core/handle.h"
#include "core/memory_share.h"
#include "core/ranks.h"
#include "loader/request_advice.h"

namespace dlfeed::detail {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

DatasetPtr checked(DatasetPtr dataset, const LoaderOptions& options) {
  if (!dataset) fail<ArgumentError>("A loader needs a dataset, but got null.");
  if (dataset->size() == 0) fail<ArgumentError>("The dataset is empty, so there is nothing to load.");
  if (options.batch_size == 0 || options.batch_size > std::size_t{1} << 31) {
    fail<ArgumentError>("batch_size must be from 1 to 2^31.");
  }
  if (options.prefetch == 0U) fail<ArgumentError>("prefetch must be at least 1.");
  if (options.timeout && !(options.timeout->count() > 0)) fail<ArgumentError>("timeout must be above 0 seconds.");
  if (options.timeout && options.num_workers == 0U) {
    fail<ArgumentError>("timeout needs at least one worker: the calling thread cannot time itself out.");
  }
  if (options.collate && !options.map) fail<ArgumentError>("`collate` needs a `map`, which makes its objects.");
  if (options.pin_memory && options.allocator) fail<ArgumentError>("Give `pin_memory` or an `allocator`, not both.");
  return dataset;
}

std::shared_ptr<Allocator> allocator_for(const LoaderOptions& options) {
  if (options.allocator) return options.allocator;
  return options.pin_memory ? pinned_allocator() : plain_allocator();
}

std::size_t prefetch_for(const LoaderOptions& options, std::size_t num_workers) {
  return num_workers == 0 ? 1 : options.prefetch.value_or(default_prefetch(num_workers, options.batch_size));
}

WorkerContext worker_context_for(std::shared_ptr<const PipelineConfig> config, std::shared_ptr<WorkQueue> queue,
                                 const LoaderOptions& options, std::size_t num_workers, const Sampling& sampling) {
  const std::size_t workers = std::max<std::size_t>(num_workers, 1);
  const Clock& clock = config->clock;
  WorkerContext context = {.config = std::move(config),
                           .queue = std::move(queue),
                           .stats = std::make_shared<StatsCollector>(workers, clock),
                           .trace = options.trace.empty() ? nullptr : std::make_shared<Trace>(options.trace, clock),
                           .workers = workers};
  if (options.io_depth.value_or(num_workers) != 0) {
    context.read_ahead = std::make_shared<ReadAhead>(context.config, options.io_depth, workers, sampling.blocks(),
                                                     context.stats, context.trace);
  }
  return context;
}

void clear_flag(std::atomic_flag* flag) { flag->clear(); }

[[noreturn]] void fail_on_closed() { fail("The loader is closed."); }

}  // namespace

LoaderImpl::LoaderImpl(DatasetPtr dataset, const LoaderOptions& options, const InternalOptions& internal)
    : config_(std::make_shared<const PipelineConfig>(checked(std::move(dataset), options), options, internal)),
      sampling_(config_->dataset, options),
      num_workers_(options.num_workers ? *options.num_workers : share_of_cpus(local_ranks().size)),
      prefetch_(prefetch_for(options, num_workers_)),
      timeout_(options.timeout),
      while_waiting_(options.while_waiting),
      // A new iteration takes a queue's worth at once, just after the last one's batches have come back.
      pool_(std::make_shared<Pool>(allocator_for(options),
                                   options.allocator && options.allocator->pools() ? 0 : prefetch_ + 1)),
      queue_(std::make_shared<WorkQueue>(
          MemoryBudget({share_of_memory(), std::max<std::size_t>(num_workers_, 1), prefetch_, !options.prefetch}),
          config_->dataset->is_repeatable())),
      context_(worker_context_for(config_, queue_, options, num_workers_, sampling_)),
      prefetcher_(sampling_, context_, prefetch_,
                  num_workers_ > 0 && config_->is_repeatable && sampling_.is_repeatable()),
      warned_(warnings().begin(), warnings().end()) {
  if (num_workers_ == 0) own_worker_ = std::make_unique<Worker>(context_, 0);
}

std::optional<Batch> LoaderImpl::next(std::optional<std::uint64_t>& iteration, std::uint64_t first_batch) {
  check_not_forked();
  if (closed_) fail_on_closed();
  if (busy_.test_and_set()) fail("The loader is already giving a batch to another thread. Use it from one at a time.");
  const Handle<std::atomic_flag, clear_flag> busy(&busy_);
  if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
  const StatsCollector::Wait wait(*context_.stats, !iteration);
  if (!iteration) iteration = begin_iteration(first_batch);
  if (!sampling_.epochs().is_current(*iteration)) {
    fail("A newer iteration of this loader has begun, or a state has been loaded, so this one cannot go on.");
  }

  warn_of_earlier();
  prefetcher_.fill();
  if (!prefetcher_.has_batch()) {
    sampling_.epochs().end_iteration(*iteration);
    return std::nullopt;
  }
  Batch batch = deliver(*wait_for_front(), *iteration);
  refill();
  if (context_.trace) context_.trace->add_wait(wait.start());
  return batch;
}

std::optional<Batch> LoaderImpl::peek(std::uint64_t iteration) {
  if (is_forked() || closed_ || busy_.test_and_set()) return std::nullopt;
  const Handle<std::atomic_flag, clear_flag> busy(&busy_);
  if (!sampling_.epochs().is_current(iteration) || !prefetcher_.has_queued()) return std::nullopt;
  const std::shared_ptr<PendingBatch> front =
      queue_->wait_for_front({}) == WorkQueue::Front::kComplete ? queue_->front() : nullptr;
  // Too many skipped samples are an error, which only `next` can find.
  if (!front || !front->status().skipped.empty()) return std::nullopt;
  front->finalize(*pool_, scratch_);
  return front->assemble(*pool_);
}

std::uint64_t LoaderImpl::begin_iteration(std::uint64_t first_batch) {
  if (num_workers_ > 0 || context_.read_ahead) process_of_threads_ = getpid();
  // With no threads of its own, a loader goes on in a forked child.
  if (process_of_threads_ != 0) gpu_.start();
  if (context_.read_ahead) context_.read_ahead->activate_if_remote();
  worker_pool_.start(num_workers_, context_);
  const samplers::EpochTracker::Start start = sampling_.begin_iteration();
  const std::uint64_t skipped = start.position.place == 0 ? first_batch : 0;
  sampling_.epochs().advance(start.iteration, prefetcher_.begin(start, skipped));
  bad_in_a_row_ = 0;
  return start.iteration;
}

std::shared_ptr<PendingBatch> LoaderImpl::wait_for_front() {
  const TimePoint start = kRealClock.now();
  TimePoint next_poll = start + kPollInterval;
  while (true) {
    const WorkQueue::Front state = queue_->wait_for_front(own_worker_ ? start : next_poll);
    if (state == WorkQueue::Front::kComplete || state == WorkQueue::Front::kStopped) break;
    if (state == WorkQueue::Front::kNeedsMemory) queue_->provide(*pool_);
    if (own_worker_) own_worker_->work(false);
    if (kRealClock.now() < next_poll) continue;

    // The read-ahead may have started, and want more batches announced.
    prefetcher_.fill();
    if (while_waiting_) while_waiting_();
    if (timeout_ && kRealClock.now() - start >= *timeout_) {
      fail<TimeoutError>("No batch came within the timeout of {} s.{}{}", timeout_->count(), worker_pool_.describe(),
                         context_.read_ahead ? context_.read_ahead->describe() : "");
    }
    next_poll = kRealClock.now() + kPollInterval;
  }
  std::shared_ptr<PendingBatch> front = queue_->front();
  if (!front) fail_on_closed();
  return front;
}

// If the warning handler throws, the pending batch stays at the front for the next call.
void LoaderImpl::report_skips(PendingBatch& pending) {
  BatchStatus& status = pending.status();
  std::size_t next_row = 0;
  std::uint64_t in_a_row = bad_in_a_row_;
  for (const auto& [row, message] : status.skipped) {
    in_a_row = row == next_row ? in_a_row + 1 : 1;
    next_row = row + 1;
    if (in_a_row >= kMostBadInARow) status.fail_at(row, too_many_bad(in_a_row, message));
  }
  for (auto& [row, message] : status.skipped) {
    if (!status.error && !message.empty()) warn("Skipped " + std::exchange(message, ""));
  }
  bad_in_a_row_ = next_row == pending.size() ? in_a_row : 0;
}

void LoaderImpl::report_warnings(PendingBatch& pending) {
  for (const auto& [message, row] : pending.status().warnings) {
    if (warned_.insert(message).second)
      warn(fmt::format("{}: {}", config_->dataset->describe(pending.scheduled().rows[row].index), message));
  }
}

Batch LoaderImpl::deliver(PendingBatch& pending, std::uint64_t iteration) {
  pending.finalize(*pool_, scratch_);
  report_skips(pending);
  report_warnings(pending);
  std::optional<Batch> batch = std::move(pending.assemble(*pool_));
  const std::exception_ptr error = pending.status().error;
  if (!error) {
    queue_->learn_from(pending.columns());
    context_.stats->count_delivered(pending.size(), pending.status());
    sampling_.epochs().advance(iteration, pending.scheduled().position_after);
  }
  prefetcher_.retire(pending);
  if (error) std::rethrow_exception(error);
  return std::move(batch).value();
}

// Workers go on while the trainer has the batch.
void LoaderImpl::refill() try {
  if (own_worker_) return;
  prefetcher_.fill();
  queue_->provide(*pool_);
} catch (const std::bad_alloc&) {
  // The finished batch must not be lost for lack of memory. The wait for the next one allocates again.
} catch (const Error&) {
  // This is how our own allocators report a lack of memory.
} catch (const std::exception&) {
  // This error may not recur, so it is kept. An example is Ctrl-C inside an allocator or a sampler in Python.
  interruption_ = std::current_exception();
}

bool LoaderImpl::is_forked() const { return process_of_threads_ != 0 && process_of_threads_ != getpid(); }

void LoaderImpl::check_not_forked() const {
  if (is_forked()) {
    fail(
        "This loader was started before a fork, and its workers did not come along. Make a new Loader in the child "
        "process; the dataset can be shared.");
  }
}

Sampling& LoaderImpl::sampling() {
  check_not_forked();
  return sampling_;
}

Stats LoaderImpl::stats() const {
  check_not_forked();
  Stats stats = context_.stats->read();
  stats.num_workers = num_workers_;
  stats.pinned = pool_->is_pinned();
  stats.memory.batch_bytes += pool_->bytes_in_use();
  stats.memory.read_ahead_bytes = context_.read_ahead ? context_.read_ahead->memory_bytes() : 0;
  stats.memory.chunk_cache_bytes = chunks::BlockCache::bytes_held();
  stats.memory_bytes = stats.memory.batch_bytes + stats.memory.scratch_bytes + stats.memory.read_ahead_bytes;
  const WorkQueue::Allowance allowance = queue_->allowance();
  stats.prefetch = allowance.batches;
  stats.active_workers = std::min(allowance.workers, num_workers_);
  stats.io_depth = context_.read_ahead ? context_.read_ahead->depth() : 0;
  if (stats.requests) advise_on_requests(stats, config_->dataset, sampling_.blocks().has_value());
  stats.gpu = gpu_.read();
  return stats;
}

void LoaderImpl::close(std::optional<Seconds> patience) {
  if (closed_.exchange(true)) return;
  if (is_forked()) {
    // Locks may be held by threads that are not here, so nothing can be stopped or freed.
    static_cast<void>(new std::shared_ptr<LoaderImpl>(shared_from_this()));
    return;
  }
  const TimePoint deadline = kRealClock.now() + kStorageGracePeriod;
  queue_->stop();
  if (context_.read_ahead) context_.read_ahead->stop();
  worker_pool_.join_or_detach(patience);
  if (context_.read_ahead) context_.read_ahead->join_or_detach(deadline);
  gpu_.stop(deadline);
  if (context_.trace) context_.trace->close();
  pool_->close();
}

}  // namespace dlfeed::detail
