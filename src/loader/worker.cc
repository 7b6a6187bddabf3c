#include "loader/worker.h"

#include <algorithm>
#include <numeric>

#include "dataset/reading.h"
#include "image/jpeg/decoder.h"
#include "io/cold_reads.h"

namespace dlfeed::detail {
namespace {

// Tiny samples are taken in tasks of about this length, beside which the queue's lock and the clock cost nothing.
constexpr std::chrono::microseconds kTaskTime{200};
// Less is mixed in the time that it takes to wake another worker.
constexpr std::size_t kLeastStripeBytes = std::size_t{128} << 10;

}  // namespace

Worker::Worker(WorkerContext context, std::size_t number)
    : context_(std::move(context)),
      number_(number),
      counters_(context_.worker_stats->counters(number)),
      processor_(*context_.config, *context_.queue, activity_, context_.worker_stats->set_aside()) {}

bool Worker::work(bool wait) {
  if (wait) counters_.begin_idling(Clock::now());
  const std::optional<Task> task = context_.queue->take_task(number_, rows_per_task_, wait);
  const Clock::time_point start = Clock::now();
  if (wait) counters_.end_idling(start);
  if (!task) return false;

  collating_ = {};
  task->stripe ? work_on_stripe(*task, start) : work_on_rows(*task, start);
  activity_.stage.store(Activity::Stage::kIdle, std::memory_order_relaxed);
  return true;
}

void Worker::release_scratch() {
  processor_.scratch() = Scratch();
  counters_.set_scratch(0);
}

void Worker::work_on_rows(const Task& task, Clock::time_point start) {
  BatchStatus status = make_rows(task);
  status.scratch_bytes = processor_.scratch().bytes_held();
  counters_.set_scratch(status.scratch_bytes);
  if (!context_.queue->may_keep_scratch(number_, status.scratch_bytes)) release_scratch();
  const std::size_t rows = task.end - task.begin;
  const Clock::time_point made = Clock::now();
  const Seconds length = made - start;
  const double rows_in_task_time = kTaskTime / (length - waited_) * static_cast<double>(rows);
  rows_per_task_ = static_cast<std::size_t>(std::clamp(rows_in_task_time, 1.0, 2.0 * static_cast<double>(rows)));
  // Before the rows are handed in, so that the stats of a delivered batch hold its work.
  account_for(length, static_cast<double>(status.bytes_read) / static_cast<double>(rows));
  counters_.count_rows(rows);
  if (context_.queue->finish(task, std::move(status))) finalize(*task.pending);
  counters_.add(Work::kSteps, Seconds(Clock::now() - made - collating_).count());
}

void Worker::work_on_stripe(const Task& task, Clock::time_point start) {
  PendingBatch& pending = *task.pending;
  activity_.index.store(pending.rows[0].index, std::memory_order_relaxed);
  activity_.stage.store(Activity::Stage::kTransforming, std::memory_order_relaxed);
  BatchStatus status = pending.mix(*context_.config, *task.stripe, processor_.scratch());
  counters_.add(Work::kSteps, Seconds(Clock::now() - start).count());
  if (context_.queue->finish(task, std::move(status))) complete(pending);
}

void Worker::finalize(PendingBatch& pending) {
  if (!pending.finalize_columns(*context_.config, nullptr) || !context_.config->batch_steps) return complete(pending);
  std::size_t bytes = 0;
  for (const Column& column : pending.columns) bytes += column.outcome().batch_bytes;
  context_.queue->offer_stripes(pending, std::clamp<std::size_t>(bytes / kLeastStripeBytes, 1, context_.workers));
}

void Worker::complete(PendingBatch& pending) {
  if (context_.config->collate) {
    activity_.stage.store(Activity::Stage::kCollating, std::memory_order_relaxed);
    const Clock::time_point start = Clock::now();
    pending.collate(*context_.config);
    collating_ = Clock::now() - start;
    counters_.add(Work::kCallables, collating_.count());
  }
  context_.queue->complete(pending);
}

BatchStatus Worker::make_rows(const Task& task) {
  BatchStatus status;
  io::ReadScope scope;
  const io::ColdReads cold(context_.config->reads_cold);
  timed_ = {};
  waited_ = {};
  laps_.clear();
  image::jpeg::thread_stats() = {};
  const std::uint64_t first_index = task.pending->rows[task.begin].index;
  // One row stands for all, so that timing costs little however small the samples are.
  const std::size_t timed_row = std::midpoint(task.begin, task.end);
  for (std::size_t row = task.begin; row < task.end && !status.error;) {
    const std::shared_ptr<ReadGroup> group = wait_for_group(task, row);
    scope.offer(group ? std::span<const io::PrefetchedBytes>(group->pieces) : std::span<const io::PrefetchedBytes>());
    const std::size_t end = group ? std::min(group->end, task.end) : task.end;
    const std::size_t rows = end - row;
    for (; row < end && !status.error; ++row)
      row == timed_row ? make_timed_row(task, row, status) : processor_.make_row(task, row, status);
    scope.offer({});
    group ? context_.read_ahead->note_used(*group, rows) : context_.worker_stats->count_fetched(rows);
  }
  try {
    activity_.stage.store(Activity::Stage::kReading, std::memory_order_relaxed);
    io::ReadScope::confirm();
  } catch (const std::exception&) {
    // Any other fault of these rows may come from the change.
    status = {};
    status.fail_at(task.begin, with_sample_context(*context_.config->dataset, first_index));
  }
  activity_.stage.store(Activity::Stage::kWriting, std::memory_order_relaxed);
  status.jpeg = image::jpeg::thread_stats();
  context_.worker_stats->count(scope.cache_counts());
  if (!laps_.empty()) context_.trace->add_work(number_, laps_, first_index, task.end - task.begin);
  return status;
}

std::shared_ptr<ReadGroup> Worker::wait_for_group(const Task& task, std::size_t row) {
  if (!task.pending->batch_reads) return nullptr;
  activity_.index.store(task.pending->rows[row].index, std::memory_order_relaxed);
  activity_.stage.store(Activity::Stage::kReading, std::memory_order_relaxed);
  const Clock::time_point start = Clock::now();
  std::shared_ptr<ReadGroup> group = context_.read_ahead->wait_for(*task.pending->batch_reads, row, task.end);
  if (!group) return nullptr;
  const Clock::time_point end = Clock::now();
  waited_ += end - start;
  if (context_.trace && context_.trace->is_open()) laps_.push_back({Work::kStorage, start, end});
  return group;
}

void Worker::make_timed_row(const Task& task, std::size_t row, BatchStatus& status) {
  Stopwatch watch(Work::kSteps, context_.trace && context_.trace->is_open() ? &laps_ : nullptr);
  processor_.make_row(task, row, status);
  timed_ = watch.read();
}

void Worker::account_for(Seconds length, double bytes_in_row) {
  const double timed = std::accumulate(timed_.seconds.begin(), timed_.seconds.end(), 1e-12);
  for (std::size_t work = 0; work < kKindsOfWork; ++work)
    counters_.add(static_cast<Work>(work), (length - waited_).count() * timed_.seconds[work] / timed);
  counters_.add(Work::kStorage, waited_.count());

  constexpr double kWorthHiding = 0.02;
  // The first touch of new memory can put a read to sleep too.
  constexpr double kMoreThanChance = 0.003;
  constexpr std::uint64_t kRowsRemembered = 256;
  const double stalled = timed_.seconds[static_cast<std::size_t>(Work::kStorage)];
  stalls_ = {stalls_.count + timed_.stalls, stalls_.rows + 1, stalls_.seconds + stalled,
             stalls_.other_seconds + timed - stalled};
  const bool is_slow =
      stalls_.count >= 2 && stalls_.seconds > std::max(kWorthHiding * stalls_.other_seconds, kMoreThanChance);
  const auto count = static_cast<double>(stalls_.count);
  if (is_slow && context_.read_ahead)
    context_.read_ahead->wake(stalls_.seconds / count, count / stalls_.other_seconds, bytes_in_row);
  if (is_slow || stalls_.rows == kRowsRemembered) stalls_ = {};
}

}  // namespace dlfeed::detail
