#include "loader/read_ahead.h"

#include <algorithm>

#include "core/fail.h"
#include "loader/locating.h"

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
constexpr double kRowsInGroupOfBlocks = 64;
constexpr std::size_t kMostRemoteThreads = 64;
constexpr std::size_t kMostGroupsWithoutReads = 256;

}  // namespace

ReadAhead::ReadAhead(std::shared_ptr<const PipelineConfig> config, std::optional<std::size_t> depth,
                     std::size_t workers, std::optional<samplers::BlockShape> blocks,
                     std::shared_ptr<StatsCollector> stats, std::shared_ptr<Trace> trace)
    : config_(std::move(config)),
      fixed_depth_(depth),
      workers_(workers),
      stats_(std::move(stats)),
      trace_(std::move(trace)),
      buffer_pool_(std::make_shared<BufferPool>(kMostBufferBytes)) {
  // Where a patch lies is not known before its sample is drawn.
  if (blocks && !config_->reader.reads_patches()) blocks_.emplace(config_, *blocks);
}

void ReadAhead::activate_if_remote() {
  const Lock lock(mutex_);
  if (!config_->is_remote || is_stopped_ || std::exchange(is_remote_, true)) return;
  control_.use_most();
  if (blocks_) block_use_ = BlockUse::kUndecided;
  start_reading();
}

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
    batches_.front()->groups.clear();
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
  return busy_ + started_ != 0 || !reads_.empty() || !arrived_.empty();
}

std::string ReadAhead::describe() const {
  const Lock lock(mutex_);
  const std::size_t reads = busy_ + started_;
  return reads == 0 ? "" : fmt::format("\n  {} read(s) ahead of them are waiting for the storage", reads);
}

void ReadAhead::stop() {
  const Lock lock(mutex_);
  is_stopped_ = true;
  reads_.clear();
  arrived_.clear();
  blocks_to_locate_.clear();
  for (const auto& batch_reads : std::exchange(batches_, {})) batch_reads->groups.clear();
  if (blocks_) blocks_->clear();
  buffer_pool_->clear();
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
  start_reading();
}

void ReadAhead::start_reading() {
  is_active_ = is_in_use_ = true;
  period_ = {config_->clock.now()};
  rows_wanted_ = 2 * limit();
  notify_threads(1);
}

void ReadAhead::go_idle() {
  is_active_ = false;
  groups_without_reads_ = 0;
  rows_wanted_ = 0;
  group_changed_.notify_all();
}

ReadGroupPtr ReadAhead::wait_for(BatchReads& batch_reads, std::size_t row, std::size_t end) {
  if (is_in_use_.load(std::memory_order_relaxed)) {
    Lock lock(mutex_);
    while (!is_stopped_ && !batch_reads.is_dropped) {
      const auto group =
          std::ranges::upper_bound(batch_reads.groups, row, {}, [](const auto& each) { return each->end; });
      const bool has_group = group != batch_reads.groups.end() && (*group)->begin <= row;
      if (has_group && (*group)->is_ready()) return *group;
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
  group.give_back_buffers();
  group.blocks.clear();
  release(group);
}

/// Takes the group out of the window. A worker may still be using its memory.
void ReadAhead::release(ReadGroup& group) {
  if (std::exchange(group.is_released, true)) return;
  const bool had_space = window_has_space();
  bytes_held_ -= group.bytes;
  if (--groups_held_ == 0 && !is_active_) {
    is_in_use_ = false;
    if (blocks_) blocks_->clear();
    buffer_pool_->clear();
  }
  if (!had_space && is_active_) notify_threads(1);
}

bool ReadAhead::window_has_space() const {
  return groups_held_ == 0 || bytes_held_ + static_cast<std::uint64_t>(bytes_in_row_) <= kWindowBytes;
}

void ReadAhead::notify_threads(std::size_t jobs) {
  const std::size_t wanted =
      is_stopped_ ? 0 : std::min({busy_ + jobs, limit(), is_remote_ ? remote_threads_ : SIZE_MAX});
  while (
      threads_.size() < wanted &&
      threads_.start("dlfeed-read", [self = shared_from_this(), thread = threads_.size()] { self->serve(thread); })) {
  }
  for (std::size_t called = busy_; called < wanted; ++called) work_came_.notify_one();
}

void ReadAhead::serve(std::size_t thread) {
  Lock lock(mutex_);
  while (!is_stopped_) {
    if (!work(thread, lock)) work_came_.wait(lock);
  }
}

bool ReadAhead::work(std::size_t thread, Lock& lock) {
  const auto take_first = [](auto& queue) {
    auto first = std::move(queue.front());
    queue.pop_front();
    return first;
  };
  if (arrived_.empty() && busy_ + started_ >= limit()) return false;
  if (!arrived_.empty()) {
    finish_started(take_first(arrived_), lock);
  } else if (!reads_.empty()) {
    if (const Read read = take_first(reads_); !read.group->is_released) fetch(read, thread, lock);
  } else if (!blocks_to_locate_.empty()) {
    const auto [block, batch_reads] = take_first(blocks_to_locate_);
    locate(block, batch_reads->batch, lock);
  } else if (const auto batch_reads = block_use_ != BlockUse::kDeciding ? next_to_plan() : nullptr) {
    block_use_ == BlockUse::kUndecided ? decide_on_blocks(*batch_reads, lock) : plan(batch_reads, lock);
  } else {
    return false;
  }
  return true;
}

template <typename Job>
Stopwatch::Result ReadAhead::unlocked(Lock& lock, const Job& job) {
  ++busy_;
  lock.unlock();
  Stopwatch watch(config_->clock, Work::kReading);
  IoCounts counts;
  // A worker repeats a read that has failed, and knows which sample to name.
  const IoContext io = {.may_retry = false,
                        .is_cold = config_->reads_cold,
                        .cache_stats = &counts.cached,
                        .stopwatch = &watch,
                        .requests = &counts.requests};
  try {
    job(io);
  } catch (...) {
    // A read's bytes stay empty.
  }
  stats_->count_io(counts);
  lock.lock();
  --busy_;
  if (watch.read().stalls != 0) remote_threads_ = std::min(remote_threads_ + 1, kMostRemoteThreads);
  return watch.read();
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

void ReadAhead::decide_on_blocks(const BatchReads& batch_reads, Lock& lock) {
  block_use_ = BlockUse::kDeciding;
  PlannedReads of_sample;
  unlocked(lock, [&](const IoContext& io) { of_sample = locate_rows(*config_, batch_reads.batch, 0, 1, io); });
  block_use_ = blocks_->suits(of_sample) ? BlockUse::kWhole : BlockUse::kNone;
  // The next window is fetched while this one is used.
  if (block_use_ == BlockUse::kWhole)
    rows_wanted_ = static_cast<std::size_t>(std::min(static_cast<double>(blocks_->samples()), kMostRowsWanted));
}

void ReadAhead::plan(const std::shared_ptr<BatchReads>& batch_reads, Lock& lock) {
  const ScheduledBatch& batch = batch_reads->batch;
  const double most_rows = block_use_ == BlockUse::kWhole
                               ? kRowsInGroupOfBlocks
                               : std::min(kGroupBytes / bytes_in_row_, kMostReadsInGroup / reads_in_row_);
  const std::size_t begin = batch_reads->planned;
  const std::size_t end =
      std::min(begin + static_cast<std::size_t>(std::clamp(most_rows, 1.0, kMostRowsWanted)), batch.rows.size());
  const auto group = std::make_shared<ReadGroup>(config_, buffer_pool_, begin, end);
  batch_reads->planned = end;
  batch_reads->groups.push_back(group);
  ++groups_held_;
  if (block_use_ != BlockUse::kWhole) {
    bytes_held_ += group->bytes = static_cast<std::uint64_t>(bytes_in_row_) * (end - begin);
    if (!window_has_space()) group_changed_.notify_all();
    return locate(group, batch, lock);
  }
  for (std::size_t row = begin; row < end; ++row) {
    const auto [block, is_new] = blocks_->block_of(batch, row);
    if (is_new) blocks_to_locate_.emplace_back(block, batch_reads);
    group->blocks.push_back(block);
  }
  finish_read(*group);
}

void ReadAhead::locate(const ReadGroupPtr& group, const ScheduledBatch& batch, Lock& lock) {
  // Locating can wait for the storage too, so another thread goes on meanwhile.
  notify_threads(2);
  PlannedReads planned;
  const Stopwatch::Result spent = unlocked(lock, [&](const IoContext& io) {
    planned = group->is_block ? locate_block(*group, batch.epoch(), io)
                              : locate_rows(*config_, batch, group->begin, group->end, io);
  });
  if (is_stopped_) return;
  group->planned = std::move(planned);
  const std::span<const PlannedReads::Read> reads = group->planned.reads();
  group->slots.resize(reads.size());
  group->reads_left += reads.size();
  for (std::size_t i = 0; i < reads.size(); ++i) {
    control_.note_store(reads[i].traits().most_in_flight);
    if (reads[i].traits().is_remote && !std::exchange(is_remote_, true)) control_.use_most();
    reads_.push_back({group, i});
  }
  // A remote store's first bytes take long, and until a group is measured the window holds few.
  if (is_remote_ && !has_measured_ && !group->is_block && !reads.empty() && reads[0].file != nullptr) measure(*group);
  notify_threads(reads_.size());
  finish_read(*group);
  // Data that has come to stay in memory makes no more reads, by which `adjust_depth` could tell that.
  groups_without_reads_ = reads.empty() && spent.stalls == 0 ? groups_without_reads_ + 1 : 0;
  if (groups_without_reads_ == kMostGroupsWithoutReads && !is_remote_) go_idle();
}

void ReadAhead::fetch(const Read& queued, std::size_t thread, Lock& lock) {
  ReadGroup& group = *queued.group;
  PlannedReads::Read& read = group.planned.reads()[queued.number];
  ReadGroup::Slot& slot = group.slots[queued.number];
  const auto allocate = [&slot, &group](std::size_t bytes) {
    if (slot.buffer.size() < bytes + Scratch::kAlignment) slot.buffer = group.pool->take(bytes);
    return slot.buffer.first(bytes);
  };
  const auto on_ready = [self = weak_from_this(), of = std::weak_ptr(queued.group), number = queued.number] {
    const std::shared_ptr<ReadAhead> read_ahead = self.lock();
    const Read started = {of.lock(), number};
    if (!read_ahead) return;
    const Lock held(read_ahead->mutex_);
    read_ahead->note_event(started);
  };
  bool is_started = false;
  slot.start = config_->clock.now();
  const Stopwatch::Result spent = unlocked(lock, [&](IoContext io) {
    is_started = read.traits().is_remote && read.start(allocate, on_ready);
    if (is_started) return;
    io.is_planned = true;
    read.fetch(allocate, io);
    if (trace_) trace_->add_read(thread, slot.start, read.bytes.size());
  });
  if (is_started) return note_event(queued);
  adjust_depth(spent);
  finish_read(group);
}

/// One of a started read's two events, which may come in either order. The group is null if it has been dropped.
void ReadAhead::note_event(const Read& started) {
  if (started.group && --started.group->slots[started.number].events_left != 0) {
    ++started_;
    return;
  }
  --started_;
  if (started.group && !is_stopped_) arrived_.push_back(started);
  notify_threads(1);
}

void ReadAhead::finish_started(const Read& arrived, Lock& lock) {
  PlannedReads::Read& read = arrived.group->planned.reads()[arrived.number];
  // In a trace, reads that overlap need rows of their own.
  const std::size_t row = kMostRemoteThreads + reads_traced_++ % limit();
  unlocked(lock, [&](const IoContext& io) {
    read.finish(io);
    if (trace_) trace_->add_read(row, arrived.group->slots[arrived.number].start, read.bytes.size());
  });
  adjust_depth({.stalls = 1});
  finish_read(*arrived.group);
}

void ReadAhead::finish_read(ReadGroup& group) {
  if (--group.reads_left != 0) return;
  group_changed_.notify_all();
  if (group.is_block || group.blocks.empty()) stats_->count_fetched(group.end - group.begin);
  if (block_use_ != BlockUse::kWhole) measure(group);
}

void ReadAhead::measure(ReadGroup& group) {
  std::uint64_t bytes = 0;
  // A read that got no buffer counts by the size that it would have had, where that is known.
  for (const PlannedReads::Read& read : group.planned.reads())
    bytes += std::max<std::uint64_t>(read.bytes.size(), read.extent.size);
  if (!group.is_released) bytes_held_ += bytes - std::exchange(group.bytes, bytes);

  const auto rows = static_cast<double>(group.end - group.begin);
  const double weight = std::exchange(has_measured_, true) ? 0.125 : 1;
  bytes_in_row_ += weight * (std::max(static_cast<double>(bytes) / rows, 1.0) - bytes_in_row_);
  reads_in_row_ += weight * (std::max(static_cast<double>(group.slots.size()), 1.0) / rows - reads_in_row_);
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
    go_idle();
  } else {
    control_.update(period_.read_seconds / static_cast<double>(period_.reads),
                    period_.waited_seconds > kNotableWait * length.count() * static_cast<double>(workers_));
    notify_threads(reads_.size() + 1);
  }
  period_ = {config_->clock.now()};
}

}  // namespace dlfeed::detail
