#include "loader/read_ahead.h"

#include <algorithm>

#include "core/fail.h"
#include "dataset/reading.h"

namespace dlfeed::detail {
namespace {

/// The most bytes that are read ahead of the workers.
constexpr std::uint64_t kWindowBytes = std::uint64_t{128} << 20;
/// More than the window, because a group's size is estimated from earlier ones, and spare buffers may not fit a read.
constexpr std::uint64_t kMostBufferBytes = kWindowBytes + kWindowBytes / 4;
constexpr double kGroupBytes = 1 << 20;
/// Groups are small, because a worker waits for all reads of one.
constexpr double kMostReadsInGroup = 8;
constexpr double kMostRowsWanted = 65536;

}  // namespace

ReadAhead::ReadAhead(std::shared_ptr<const PipelineConfig> config, std::optional<std::size_t> depth,
                     std::size_t workers, std::shared_ptr<StatsCollector> stats, std::shared_ptr<Trace> trace)
    : config_(std::move(config)),
      fixed_depth_(depth),
      workers_(workers),
      stats_(std::move(stats)),
      trace_(std::move(trace)),
      buffer_pool_(kMostBufferBytes) {}

std::shared_ptr<BatchReads> ReadAhead::add(const ScheduledBatch& batch) {
  auto batch_reads = std::make_shared<BatchReads>();
  batch_reads->batch = batch;
  const Lock lock(mutex_);
  batches_.push_back(batch_reads);
  if (is_active_) notify_threads(1);
  return batch_reads;
}

void ReadAhead::drop(std::size_t batches) {
  const Lock lock(mutex_);
  for (; batches > 0 && !batches_.empty(); --batches) {
    batches_.front()->is_dropped = true;
    for (const auto& group : batches_.front()->groups) release(*group);
    batches_.pop_front();
    batches_planned_ -= std::min<std::size_t>(batches_planned_, 1);
  }
  if (is_in_use_ || threads_.size() != 0) group_changed_.notify_all();
}

std::size_t ReadAhead::depth() const {
  const Lock lock(mutex_);
  return is_active_ ? limit() : 0;
}

bool ReadAhead::is_reading() const {
  const Lock lock(mutex_);
  return busy_ != 0 || !reads_.empty();
}

std::string ReadAhead::describe() const {
  const Lock lock(mutex_);
  return busy_ == 0 ? "" : fmt::format("\n  {} read(s) ahead of them are waiting for the storage", busy_);
}

void ReadAhead::stop() {
  const Lock lock(mutex_);
  is_stopped_ = true;
  reads_.clear();
  batches_.clear();
  buffer_pool_.clear();
  work_came_.notify_all();
  group_changed_.notify_all();
}

void ReadAhead::join_or_detach(TimePoint deadline) {
  Lock lock(mutex_);
  DetachableThreads leaving = std::move(threads_);
  lock.unlock();
  leaving.join_or_detach(deadline);
}

void ReadAhead::activate(double latency, double demand, double bytes_in_row) {
  const Lock lock(mutex_);
  if (is_active_ || is_stopped_) return;
  control_.start(latency, demand * static_cast<double>(workers_));
  if (!has_measured_) bytes_in_row_ = std::max(bytes_in_row_, bytes_in_row);
  is_active_ = is_in_use_ = true;
  period_ = {config_->clock.now()};
  rows_wanted_ = 2 * limit();
  notify_threads(1);
}

std::shared_ptr<ReadGroup> ReadAhead::wait_for(BatchReads& batch_reads, std::size_t row, std::size_t end) {
  if (is_in_use_.load(std::memory_order_relaxed)) {
    Lock lock(mutex_);
    while (!is_stopped_ && !batch_reads.is_dropped) {
      const auto group =
          std::ranges::upper_bound(batch_reads.groups, row, {}, [](const auto& each) { return each->end; });
      const bool has_group = group != batch_reads.groups.end() && (*group)->begin <= row;
      if (has_group && (*group)->reads_left == 0) return *group;
      // Large samples can fill the window with rows that other workers are still busy with.
      if (!has_group && (row < batch_reads.planned || !is_active_ || !window_has_space() || threads_.size() == 0))
        break;
      const TimePoint start = config_->clock.now();
      group_changed_.wait(lock);
      period_.waited_seconds += Seconds(config_->clock.now() - start).count();
    }
  }
  if (batch_reads.begun.load(std::memory_order_relaxed) < end) batch_reads.begun.store(end, std::memory_order_relaxed);
  return nullptr;
}

void ReadAhead::note_used(ReadGroup& group, std::size_t rows) {
  const Lock lock(mutex_);
  if ((group.rows_left -= rows) != 0) return;
  for (BufferPool::Buffer& buffer : group.buffers) buffer_pool_.give_back(std::move(buffer));
  release(group);
}

/// Takes the group out of the window. A worker may still be using its memory.
void ReadAhead::release(ReadGroup& group) {
  if (std::exchange(group.is_released, true)) return;
  const bool had_space = window_has_space();
  bytes_held_ -= group.bytes;
  if (--groups_held_ == 0 && !is_active_) {
    is_in_use_ = false;
    buffer_pool_.clear();
  }
  if (!had_space && is_active_) notify_threads(1);
}

bool ReadAhead::window_has_space() const {
  return groups_held_ == 0 || bytes_held_ + static_cast<std::uint64_t>(bytes_in_row_) <= kWindowBytes;
}

void ReadAhead::notify_threads(std::size_t jobs) {
  const std::size_t wanted = is_stopped_ ? 0 : std::min(busy_ + jobs, limit());
  while (
      threads_.size() < wanted &&
      threads_.start("dlfeed-read", [self = shared_from_this(), thread = threads_.size()] { self->serve(thread); })) {
  }
  for (std::size_t called = busy_; called < wanted; ++called) work_came_.notify_one();
}

void ReadAhead::serve(std::size_t thread) {
  Lock lock(mutex_);
  while (!is_stopped_) {
    if (busy_ < limit() && !reads_.empty()) {
      const Read read = std::move(reads_.front());
      reads_.pop_front();
      if (!read.group->is_released) fetch(read, thread, lock);
    } else if (const std::shared_ptr<BatchReads> batch_reads = busy_ < limit() ? next_to_plan() : nullptr) {
      plan(batch_reads, lock);
    } else {
      work_came_.wait(lock);
    }
  }
}

std::shared_ptr<BatchReads> ReadAhead::next_to_plan() {
  for (; is_active_ && window_has_space() && batches_planned_ < batches_.size(); ++batches_planned_) {
    BatchReads& batch_reads = *batches_[batches_planned_];
    if (const std::size_t begun = batch_reads.begun; begun > batch_reads.planned) {
      batch_reads.planned = begun;
      group_changed_.notify_all();
    }
    if (batch_reads.planned < batch_reads.batch.rows.size()) return batches_[batches_planned_];
  }
  return nullptr;
}

void ReadAhead::plan(const std::shared_ptr<BatchReads>& batch_reads, Lock& lock) {
  const auto most_rows = static_cast<std::size_t>(
      std::clamp(std::min(kGroupBytes / bytes_in_row_, kMostReadsInGroup / reads_in_row_), 1.0, kMostRowsWanted));
  const std::size_t rows = std::min(most_rows, batch_reads->batch.rows.size() - batch_reads->planned);
  const auto group = std::make_shared<ReadGroup>(
      ReadGroup{.begin = batch_reads->planned, .end = batch_reads->planned + rows, .rows_left = rows});
  batch_reads->planned = group->end;
  batch_reads->groups.push_back(group);
  bytes_held_ += group->bytes = static_cast<std::uint64_t>(bytes_in_row_) * rows;
  ++groups_held_;
  ++busy_;
  // Locating can wait for the storage too.
  notify_threads(1);
  if (!window_has_space()) group_changed_.notify_all();
  lock.unlock();

  PlannedReads planned = locate(batch_reads->batch, group->begin, group->end);

  lock.lock();
  --busy_;
  if (is_stopped_) return;
  group->planned = std::move(planned);
  const std::span<const PlannedReads::Read> reads = group->planned.reads();
  group->buffers.resize(reads.size());
  group->reads_left += reads.size();
  for (std::size_t i = 0; i < reads.size(); ++i) {
    control_.note_store(reads[i].traits().most_in_flight);
    reads_.push_back({group, i});
  }
  notify_threads(reads_.size());
  finish_read(*group);
}

IoContext ReadAhead::io_context(CacheStats& cached) const {
  // A worker repeats a read that has failed, and knows which sample to name.
  return {.may_retry = false, .is_cold = config_->reads_cold, .cache_stats = &cached};
}

PlannedReads ReadAhead::locate(const ScheduledBatch& batch, std::size_t begin, std::size_t end) const {
  PlannedReads planned(config_->limits.sample_bytes);
  Scratch scratch;
  std::vector<Value> values(config_->dataset->schema().fields.size());
  CacheStats cached;
  const IoContext io = io_context(cached);
  for (std::size_t row = begin; row < end; ++row, scratch.reset()) {
    locate_if_possible(*config_->dataset,
                       {.index = batch.rows[row].index,
                        .wanted = config_->program.positions,
                        .values = values,
                        .scratch = scratch,
                        .io = io,
                        .epoch = batch.epoch(),
                        .seed = batch.read_seed(row)},
                       planned);
  }
  stats_->count_cached(cached);
  planned.merge();
  return planned;
}

void ReadAhead::fetch(const Read& queued, std::size_t thread, Lock& lock) {
  ++busy_;
  lock.unlock();
  PlannedReads::Read& read = queued.group->planned.reads()[queued.number];
  BufferPool::Buffer& buffer = queued.group->buffers[queued.number];
  const TimePoint start = config_->clock.now();
  Stopwatch watch(config_->clock, Work::kReading);
  CacheStats cached;
  IoContext io = io_context(cached);
  io.is_planned = true;
  io.stopwatch = &watch;
  try {
    read.fetch([&](std::size_t bytes) { return (buffer = buffer_pool_.take(bytes)).first(bytes); }, io);
  } catch (...) {
    // The read's bytes stay empty.
  }
  stats_->count_cached(cached);
  if (trace_) trace_->add_read(thread, start, read.bytes.size());

  lock.lock();
  --busy_;
  adjust_depth(watch.read());
  finish_read(*queued.group);
}

void ReadAhead::finish_read(ReadGroup& group) {
  if (--group.reads_left != 0) return;
  group_changed_.notify_all();
  stats_->count_fetched(group.end - group.begin);
  std::uint64_t bytes = 0;
  // A read that got no buffer counts by the size that it would have had, where that is known.
  for (const PlannedReads::Read& read : group.planned.reads())
    bytes += std::max<std::uint64_t>(read.bytes.size(), read.extent.size);
  if (!group.is_released) bytes_held_ += bytes - std::exchange(group.bytes, bytes);

  const auto rows = static_cast<double>(group.end - group.begin);
  const double weight = std::exchange(has_measured_, true) ? 0.125 : 1;
  bytes_in_row_ += weight * (std::max(static_cast<double>(bytes) / rows, 1.0) - bytes_in_row_);
  reads_in_row_ += weight * (std::max(static_cast<double>(group.buffers.size()), 1.0) / rows - reads_in_row_);
  if (is_active_)
    rows_wanted_ =
        static_cast<std::size_t>(std::min(2 * static_cast<double>(limit()) / reads_in_row_, kMostRowsWanted));
}

void ReadAhead::adjust_depth(const Stopwatch::Result& read) {
  constexpr Seconds kShortestPeriod{0.1};
  constexpr std::uint64_t kFewestReads = 100;
  constexpr double kNotableWait = 0.02;
  ++period_.reads;
  period_.stalls += read.stalls;
  period_.read_seconds += read.seconds[static_cast<std::size_t>(Work::kStorage)];
  const Seconds length = config_->clock.now() - period_.start;
  if (!is_active_ || length < kShortestPeriod || period_.reads < std::max(kFewestReads, 3 * limit())) return;

  if (period_.stalls * kFewestReads < period_.reads) {
    is_active_ = false;
    rows_wanted_ = 0;
    group_changed_.notify_all();
  } else {
    control_.update(period_.read_seconds / static_cast<double>(period_.reads),
                    period_.waited_seconds > kNotableWait * length.count() * static_cast<double>(workers_));
    notify_threads(reads_.size() + 1);
  }
  period_ = {config_->clock.now()};
}

}  // namespace dlfeed::detail
