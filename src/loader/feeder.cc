#include "loader/feeder.h"

#include <unistd.h>

#include <algorithm>

#include "core/cpus.h"
#include "core/fail.h"
#include "core/handle.h"
#include "core/memory_share.h"
#include "core/ranks.h"
#include "dataset/view.h"
#include "io/cached_blocks.h"
#include "loader/bottleneck.h"

namespace dlfeed::detail {
namespace {

using Clock = WorkQueue::Clock;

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

Workplace workplace_for(std::shared_ptr<const Recipe> recipe, std::shared_ptr<WorkQueue> queue,
                        const LoaderOptions& options, std::size_t num_workers) {
  const std::size_t workers = std::max<std::size_t>(num_workers, 1);
  Workplace place = {std::move(recipe),
                     std::move(queue),
                     std::make_shared<Usage>(workers),
                     options.trace.empty() ? nullptr : std::make_shared<Trace>(options.trace),
                     nullptr,
                     workers};
  if (options.io_depth.value_or(num_workers) != 0 && is_native(*place.recipe->dataset)) {
    place.read_ahead = std::make_shared<ReadAhead>(place.recipe, options.io_depth, workers, place.usage, place.trace);
  }
  return place;
}

void clear_flag(std::atomic_flag* flag) { flag->clear(); }

[[noreturn]] void fail_on_closed() { fail("The loader is closed."); }

}  // namespace

Feeder::Feeder(DatasetPtr dataset, const LoaderOptions& options, bool reads_cold)
    : recipe_(std::make_shared<const Recipe>(checked(std::move(dataset), options), options, reads_cold)),
      sampling_(recipe_->dataset, options),
      num_workers_(options.num_workers ? *options.num_workers : share_of_cpus(local_ranks().size)),
      prefetch_(prefetch_for(options, num_workers_)),
      timeout_(options.timeout),
      while_waiting_(options.while_waiting),
      // A new iteration takes a queue's worth at once, just after the last one's batches have come back.
      pool_(std::make_shared<Pool>(allocator_for(options),
                                   options.allocator && options.allocator->pools() ? 0 : prefetch_ + 1)),
      queue_(std::make_shared<WorkQueue>(
          MemoryBudget({share_of_memory(), std::max<std::size_t>(num_workers_, 1), prefetch_, !options.prefetch}),
          is_native(*recipe_->dataset))),
      place_(workplace_for(recipe_, queue_, options, num_workers_)),
      prefetcher_(sampling_, place_, prefetch_, num_workers_ > 0 && recipe_->is_native && sampling_.is_native()),
      warned_(warnings().begin(), warnings().end()) {
  if (num_workers_ == 0) own_worker_ = std::make_unique<Worker>(place_, 0);
}

std::optional<Batch> Feeder::next(std::optional<std::uint64_t>& iteration) {
  check_not_forked();
  if (closed_) fail_on_closed();
  if (busy_.test_and_set()) fail("The loader is already giving a batch to another thread. Use it from one at a time.");
  const Handle<std::atomic_flag, clear_flag> busy(&busy_);
  if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
  const Meter::Wait wait(meter_, !iteration);
  if (!iteration) iteration = begin_iteration();
  if (!sampling_.calendar().is_current(*iteration)) {
    fail("A newer iteration of this loader has begun, or a state has been loaded, so this one cannot go on.");
  }

  const Clock::time_point start = Clock::now();
  warn_of_earlier();
  prefetcher_.fill();
  if (!prefetcher_.has_batch()) {
    sampling_.calendar().end_iteration(*iteration);
    return std::nullopt;
  }
  Batch batch = deliver(wait_for_front(), *iteration);
  refill();
  if (place_.trace) place_.trace->add_wait(start);
  return batch;
}

std::optional<Batch> Feeder::peek(std::uint64_t iteration) {
  if (is_forked() || closed_ || busy_.test_and_set()) return std::nullopt;
  const Handle<std::atomic_flag, clear_flag> busy(&busy_);
  if (!sampling_.calendar().is_current(iteration) || !prefetcher_.has_queued()) return std::nullopt;
  const std::shared_ptr<Draft> front =
      queue_->wait_for_front({}) == WorkQueue::Front::kComplete ? queue_->front() : nullptr;
  // Skipped samples can add up to a fault.
  if (!front || !front->tally.skipped.empty()) return std::nullopt;
  front->settle(*recipe_, *pool_, scratch_);
  front->assemble(*recipe_, *pool_);
  return front->batch;
}

std::uint64_t Feeder::begin_iteration() {
  if (num_workers_ > 0 || place_.read_ahead) process_of_threads_ = getpid();
  // With no threads of its own, a loader goes on in a forked child.
  if (process_of_threads_ != 0) gpu_.start();
  crew_.start(num_workers_, place_);
  const samplers::Calendar::Start start = sampling_.begin_iteration();
  prefetcher_.begin(start);
  bad_in_a_row_ = 0;
  return start.iteration;
}

std::shared_ptr<Draft> Feeder::wait_for_front() {
  const Clock::time_point start = Clock::now();
  Clock::time_point next_poll = start + kPollInterval;
  while (true) {
    const WorkQueue::Front state = queue_->wait_for_front(own_worker_ ? start : next_poll);
    if (state == WorkQueue::Front::kComplete || state == WorkQueue::Front::kStopped) break;
    if (state == WorkQueue::Front::kNeedsMemory) queue_->provide(*pool_);
    if (own_worker_) own_worker_->work(false);
    if (Clock::now() < next_poll) continue;

    // The read-ahead may have woken, and want to know more.
    prefetcher_.fill();
    if (while_waiting_) while_waiting_();
    if (timeout_ && Clock::now() - start >= *timeout_) {
      fail<TimeoutError>("No batch came within the timeout of {} s.{}{}", timeout_->count(), crew_.describe(),
                         place_.read_ahead ? place_.read_ahead->describe() : "");
    }
    next_poll = Clock::now() + kPollInterval;
  }
  std::shared_ptr<Draft> front = queue_->front();
  if (!front) fail_on_closed();
  return front;
}

// If the warning handler throws, the draft stays at the front for the next call.
void Feeder::report_skips(Draft& draft) {
  std::size_t next_row = 0;
  std::uint64_t in_a_row = bad_in_a_row_;
  for (const auto& [row, message] : draft.tally.skipped) {
    in_a_row = row == next_row ? in_a_row + 1 : 1;
    next_row = row + 1;
    if (in_a_row >= kMostBadInARow) draft.tally.fail_at(row, too_many_bad(in_a_row, message));
  }
  for (auto& [row, message] : draft.tally.skipped) {
    if (!draft.tally.error && !message.empty()) warn("Skipped " + std::exchange(message, ""));
  }
  bad_in_a_row_ = next_row == draft.rows.size() ? in_a_row : 0;
}

void Feeder::report_warnings(const Draft& draft) {
  for (const auto& [message, row] : draft.tally.warnings) {
    if (warned_.insert(message).second)
      warn(fmt::format("{}: {}", recipe_->dataset->describe(draft.rows[row].index), message));
  }
}

Batch Feeder::deliver(std::shared_ptr<Draft> draft, std::uint64_t iteration) {
  draft->settle(*recipe_, *pool_, scratch_);
  report_skips(*draft);
  report_warnings(*draft);
  draft->assemble(*recipe_, *pool_);
  try {
    if (draft->tally.error) std::rethrow_exception(draft->tally.error);
    queue_->learn_from(*draft);
    Batch batch = std::move(*draft->batch);
    meter_.count_batch(batch.rows(), draft->tally);
    sampling_.calendar().advance(iteration, draft->position_after);
    prefetcher_.retire(std::move(draft));
    return batch;
  } catch (...) {
    prefetcher_.retire(std::move(draft));
    throw;
  }
}

// Workers go on while the trainer has the batch.
void Feeder::refill() try {
  if (own_worker_) return;
  prefetcher_.fill();
  queue_->provide(*pool_);
} catch (const std::bad_alloc&) {
  // The batch in hand must not be lost for want of memory. The wait for the one that needs it asks again.
} catch (const Error&) {
  // Our own allocators say the same in this way.
} catch (const std::exception&) {
  // This may never come again, as with Ctrl-C inside an allocator or a sampler in Python.
  interruption_ = std::current_exception();
}

bool Feeder::is_forked() const { return process_of_threads_ != 0 && process_of_threads_ != getpid(); }

void Feeder::check_not_forked() const {
  if (is_forked()) {
    fail(
        "This loader was started before a fork, and its workers did not come along. Make a new Loader in the child "
        "process; the dataset can be shared.");
  }
}

Sampling& Feeder::sampling() {
  check_not_forked();
  return sampling_;
}

Stats Feeder::stats() const {
  check_not_forked();
  Stats stats = meter_.read();
  stats.num_workers = num_workers_;
  stats.pinned = pool_->is_pinned();
  stats.memory = {.batch_bytes = pool_->bytes_in_use() + *place_.usage->set_aside(),
                  .scratch_bytes = place_.usage->scratch_bytes(),
                  .read_ahead_bytes = place_.read_ahead ? place_.read_ahead->memory_bytes() : 0,
                  .chunk_cache_bytes = io::CachedBlocks::bytes_held()};
  stats.memory_bytes = stats.memory.batch_bytes + stats.memory.scratch_bytes + stats.memory.read_ahead_bytes;
  const WorkQueue::Allowance allowance = queue_->allowance();
  stats.prefetch = allowance.batches;
  stats.active_workers = std::min(allowance.workers, num_workers_);
  stats.seconds = place_.usage->seconds();
  stats.samples_made = place_.usage->rows();
  stats.samples_fetched = place_.usage->rows_fetched();
  stats.bottleneck = bottleneck_of(stats.wait_fraction, stats.seconds);
  stats.io_depth = place_.read_ahead ? place_.read_ahead->depth() : 0;
  stats.cache = place_.usage->cache();
  stats.gpu = gpu_.read();
  return stats;
}

void Feeder::close(std::optional<Seconds> patience) {
  if (closed_.exchange(true)) return;
  if (is_forked()) {
    // Locks may be held by threads that are not here, so nothing can be stopped or freed.
    static_cast<void>(new std::shared_ptr<Feeder>(shared_from_this()));
    return;
  }
  const Clock::time_point deadline = Clock::now() + kPatienceWithStorage;
  queue_->stop();
  if (place_.read_ahead) place_.read_ahead->stop();
  crew_.dismiss(patience);
  if (place_.read_ahead) place_.read_ahead->dismiss(deadline);
  gpu_.stop(deadline);
  if (place_.trace) place_.trace->close();
  pool_->close();
}

}  // namespace dlfeed::detail
