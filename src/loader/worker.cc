#include "loader/worker.h"

#include <algorithm>
#include <numeric>

#include "dataset/reading.h"
#include "io/files.h"

namespace dlfeed::detail {
namespace {

// Tiny samples are taken in tasks of about this length, beside which the queue's lock and the clock cost nothing.
constexpr std::chrono::microseconds kTaskTime{200};
// Waking another worker for less work than this costs more than it saves.
constexpr std::chrono::microseconds kShortestTaskTime{25};
// A smaller stripe is mixed in less time than it takes to wake another worker.
constexpr std::size_t kLeastStripeBytes = std::size_t{128} << 10;

}  // namespace

Worker::Worker(WorkerContext context, std::size_t number)
    : context_(std::move(context)),
      number_(number),
      clock_(context_.config->clock),
      lap_start_(clock_.now()),
      counters_(context_.stats->counters(number)),
      processor_(*context_.config, *context_.queue, activity_, context_.stats->set_aside()) {}

Seconds Worker::lap() {
  const TimePoint now = clock_.now();
  return now - std::exchange(lap_start_, now);
}

bool Worker::work(bool wait) {
  if (wait) counters_.set_idle_since(lap_start_);
  const std::optional<Task> task = context_.queue->take_task(number_, task_size_, wait);
  const Seconds idle = lap();
  counters_.set_idle_since(StatsCollector::Counters::kNotIdle);
  if (wait) counters_.add(Work::kIdle, idle);
  if (!task) return false;

  task->stripe ? work_on_stripe(*task) : work_on_rows(*task);
  counters_.add(Work::kSteps, lap());
  activity_.enter(Activity::Stage::kIdle);
  return true;
}

void Worker::release_scratch() {
  processor_.scratch() = Scratch();
  counters_.set_scratch(0);
}

void Worker::work_on_rows(const Task& task) {
  BatchStatus status = make_rows(task);
  status.scratch_bytes = processor_.scratch().bytes_held();
  counters_.set_scratch(status.scratch_bytes);
  if (!context_.queue->may_keep_scratch(number_, status.scratch_bytes)) release_scratch();
  const std::size_t rows = task.end - task.begin;
  const Seconds length = lap();
  const auto rows_in = [&](Seconds time) {
    const double tasks = std::min(time / std::max(length - waited_, Seconds(1e-9)), 2.0);
    return std::max<std::size_t>(static_cast<std::size_t>(tasks * static_cast<double>(rows)), 1);
  };
  task_size_ = {rows_in(kShortestTaskTime), rows_in(kTaskTime)};
  // Before the rows are handed in, so that the stats of a delivered batch hold its work.
  account_for(length, static_cast<double>(status.bytes_read) / static_cast<double>(rows));
  counters_.count_rows(rows);
  if (context_.queue->finish(task, std::move(status))) finalize(*task.pending);
}

void Worker::work_on_stripe(const Task& task) {
  PendingBatch& pending = *task.pending;
  activity_.enter(Activity::Stage::kTransforming, pending.scheduled().rows[0].index);
  BatchStatus status = pending.mix(*task.stripe, processor_.scratch());
  counters_.add(Work::kSteps, lap());
  if (context_.queue->finish(task, std::move(status))) complete(pending);
}

void Worker::finalize(PendingBatch& pending) {
  if (!pending.finalize_columns(nullptr) || !context_.config->batch_steps) return complete(pending);
  std::size_t bytes = 0;
  for (const Column& column : pending.columns()) bytes += column.outcome().batch_bytes;
  context_.queue->offer_stripes(pending, std::clamp<std::size_t>(bytes / kLeastStripeBytes, 1, context_.workers));
}

void Worker::complete(PendingBatch& pending) {
  if (context_.config->collate) {
    activity_.enter(Activity::Stage::kCollating);
    counters_.add(Work::kSteps, lap());
    pending.collate();
    counters_.add(Work::kCallables, lap());
  }
  context_.queue->complete(pending);
}

BatchStatus Worker::make_rows(const Task& task) {
  BatchStatus status;
  IoCounts counts;
  UncheckedFiles unchecked;
  IoContext io = {.is_cold = context_.config->reads_cold,
                  .cache_stats = &counts.cached,
                  .unchecked = &unchecked,
                  .requests = &counts.requests};
  timed_ = {};
  waited_ = {};
  laps_.clear();
  const std::uint64_t first_index = task.pending->scheduled().rows[task.begin].index;
  // One row stands for all, so that timing costs little however small the samples are.
  const std::size_t timed_row = std::midpoint(task.begin, task.end);
  for (std::size_t row = task.begin; row < task.end && !status.error;) {
    const std::shared_ptr<ReadGroup> group = wait_for_group(task, row);
    const std::size_t end = group ? std::min(group->end, task.end) : task.end;
    const std::size_t rows = end - row;
    for (; row < end && !status.error; ++row) {
      io.prefetched = group ? &group->reads_of(row) : nullptr;
      row == timed_row ? make_timed_row(task, row, io, status) : processor_.make_row(task, row, io, status);
    }
    io.prefetched = nullptr;
    group ? context_.read_ahead->note_used(*group, rows) : context_.stats->count_fetched(rows);
  }
  try {
    activity_.enter(Activity::Stage::kReading);
    unchecked.check(io);
  } catch (const std::exception&) {
    // A file has changed, which may be the cause of any other error of these rows.
    status = {};
    status.fail_at(task.begin, with_sample_context(*context_.config->dataset, first_index));
  }
  activity_.enter(Activity::Stage::kWriting);
  status.decoding = processor_.take_decode_stats();
  context_.stats->count_io(counts);
  if (!laps_.empty()) context_.trace->add_work(number_, laps_, first_index, task.end - task.begin);
  return status;
}

std::shared_ptr<ReadGroup> Worker::wait_for_group(const Task& task, std::size_t row) {
  const ScheduledBatch& batch = task.pending->scheduled();
  if (!batch.reads) return nullptr;
  activity_.enter(Activity::Stage::kReading, batch.rows[row].index);
  const TimePoint start = clock_.now();
  std::shared_ptr<ReadGroup> group = context_.read_ahead->wait_for(*batch.reads, row, task.end);
  if (!group) return nullptr;
  const TimePoint end = clock_.now();
  waited_ += end - start;
  if (context_.trace && context_.trace->is_open()) laps_.push_back({Work::kStorage, start, end});
  return group;
}

void Worker::make_timed_row(const Task& task, std::size_t row, IoContext io, BatchStatus& status) {
  Stopwatch watch(clock_, Work::kSteps, context_.trace && context_.trace->is_open() ? &laps_ : nullptr);
  io.stopwatch = &watch;
  processor_.make_row(task, row, io, status);
  timed_ = watch.read();
}

void Worker::account_for(Seconds length, double bytes_in_row) {
  // The task's time is divided as that of its timed row, which may have been too short for the clock.
  timed_.seconds[static_cast<std::size_t>(Work::kSteps)] += 1e-12;
  const double timed = std::accumulate(timed_.seconds.begin(), timed_.seconds.end(), 0.0);
  for (std::size_t work = 0; work < kKindsOfWork; ++work)
    counters_.add(static_cast<Work>(work), (length - waited_) * timed_.seconds[work] / timed);
  counters_.add(Work::kStorage, waited_);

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
    context_.read_ahead->activate(stalls_.seconds / count, count / stalls_.other_seconds, bytes_in_row);
  if (is_slow || stalls_.rows == kRowsRemembered) stalls_ = {};
}

}  // namespace dlfeed::detail
