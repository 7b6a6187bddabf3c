#include "loader/read_ahead.h"

#include <algorithm>

#include "core/fail.h"
#include "dataset/view.h"
#include "io/cold_reads.h"
#include "io/retry.h"

namespace dlfeed::detail {
namespace {

constexpr std::uint64_t kWindowBytes = std::uint64_t{128} << 20;
/// A run is planned by the size of earlier ones, and spare buffers may not fit the next read.
constexpr std::uint64_t kMostBufferBytes = kWindowBytes + kWindowBytes / 4;
constexpr double kRunBytes = 1 << 20;
/// Workers wait for all reads of a run.
constexpr double kMostReadsInRun = 8;
constexpr double kMostRowsWanted = 65536;

}  // namespace

ReadAhead::ReadAhead(std::shared_ptr<const Recipe> recipe, std::optional<std::size_t> depth, std::size_t workers,
                     std::shared_ptr<Usage> usage, std::shared_ptr<Trace> trace)
    : recipe_(std::move(recipe)),
      fixed_depth_(depth),
      workers_(workers),
      usage_(std::move(usage)),
      trace_(std::move(trace)),
      stock_(kMostBufferBytes) {}

std::shared_ptr<Errand> ReadAhead::add(const std::vector<samplers::Row>& rows) {
  auto errand = std::make_shared<Errand>();
  errand->indices.resize(rows.size());
  std::ranges::transform(rows, errand->indices.begin(), &samplers::Row::index);
  const Lock lock(mutex_);
  errands_.push_back(errand);
  if (is_awake_) call_threads(1);
  return errand;
}

void ReadAhead::drop(std::size_t errands) {
  const Lock lock(mutex_);
  for (; errands > 0 && !errands_.empty(); --errands) {
    errands_.front()->is_dropped = true;
    for (const auto& run : errands_.front()->runs) release(*run);
    errands_.pop_front();
    errands_planned_ -= std::min<std::size_t>(errands_planned_, 1);
  }
  if (is_in_use_ || threads_.size() != 0) run_changed_.notify_all();
}

std::size_t ReadAhead::depth() const {
  const Lock lock(mutex_);
  return is_awake_ ? limit() : 0;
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
  errands_.clear();
  stock_.clear();
  work_came_.notify_all();
  run_changed_.notify_all();
}

void ReadAhead::dismiss(Clock::time_point deadline) {
  Lock lock(mutex_);
  LooseThreads leaving = std::move(threads_);
  lock.unlock();
  leaving.dismiss(deadline);
}

void ReadAhead::wake(double latency, double demand, double bytes_in_row) {
  const Lock lock(mutex_);
  if (is_awake_ || is_stopped_) return;
  control_.start(latency, demand * static_cast<double>(workers_));
  if (!has_measured_) bytes_in_row_ = std::max(bytes_in_row_, bytes_in_row);
  is_awake_ = is_in_use_ = true;
  period_ = {};
  rows_wanted_ = 2 * limit();
  call_threads(1);
}

std::shared_ptr<Run> ReadAhead::wait_for(Errand& errand, std::size_t row, std::size_t end) {
  if (is_in_use_.load(std::memory_order_relaxed)) {
    Lock lock(mutex_);
    while (!is_stopped_ && !errand.is_dropped) {
      const auto run = std::ranges::upper_bound(errand.runs, row, {}, [](const auto& each) { return each->end; });
      const bool has_run = run != errand.runs.end() && (*run)->begin <= row;
      if (has_run && (*run)->reads_left == 0) return *run;
      // Large samples can fill the window with rows that other workers are still busy with.
      if (!has_run && (row < errand.planned || !is_awake_ || !has_room() || threads_.size() == 0)) break;
      const Clock::time_point start = Clock::now();
      run_changed_.wait(lock);
      period_.waited_seconds += Seconds(Clock::now() - start).count();
    }
  }
  if (errand.begun.load(std::memory_order_relaxed) < end) errand.begun.store(end, std::memory_order_relaxed);
  return nullptr;
}

void ReadAhead::note_used(Run& run, std::size_t rows) {
  const Lock lock(mutex_);
  if ((run.rows_left -= rows) != 0) return;
  for (BufferStock::Buffer& buffer : run.buffers) stock_.give_back(std::move(buffer));
  release(run);
}

/// Takes it out of the window. A worker may still be using its memory.
void ReadAhead::release(Run& run) {
  if (std::exchange(run.is_released, true)) return;
  const bool had_room = has_room();
  bytes_held_ -= run.bytes;
  if (--runs_held_ == 0 && !is_awake_) {
    is_in_use_ = false;
    stock_.clear();
  }
  if (!had_room && is_awake_) call_threads(1);
}

bool ReadAhead::has_room() const {
  return runs_held_ == 0 || bytes_held_ + static_cast<std::uint64_t>(bytes_in_row_) <= kWindowBytes;
}

void ReadAhead::call_threads(std::size_t jobs) {
  const std::size_t wanted = is_stopped_ ? 0 : std::min(busy_ + jobs, limit());
  while (
      threads_.size() < wanted &&
      threads_.start("dlfeed-read", [self = shared_from_this(), thread = threads_.size()] { self->serve(thread); })) {
  }
  for (std::size_t called = busy_; called < wanted; ++called) work_came_.notify_one();
}

void ReadAhead::serve(std::size_t thread) {
  // A worker repeats a read that has failed, and knows which sample to name.
  const io::NoRetries no_retries;
  const io::ColdReads cold(recipe_->reads_cold);
  Lock lock(mutex_);
  while (!is_stopped_) {
    if (busy_ < limit() && !reads_.empty()) {
      const Read read = std::move(reads_.front());
      reads_.pop_front();
      if (!read.run->is_released) fetch(read, thread, lock);
    } else if (const std::shared_ptr<Errand> errand = busy_ < limit() ? next_to_plan() : nullptr) {
      plan(errand, lock);
    } else {
      work_came_.wait(lock);
    }
  }
}

std::shared_ptr<Errand> ReadAhead::next_to_plan() {
  for (; is_awake_ && has_room() && errands_planned_ < errands_.size(); ++errands_planned_) {
    Errand& errand = *errands_[errands_planned_];
    if (const std::size_t begun = errand.begun; begun > errand.planned) {
      errand.planned = begun;
      run_changed_.notify_all();
    }
    if (errand.planned < errand.indices.size()) return errands_[errands_planned_];
  }
  return nullptr;
}

void ReadAhead::plan(const std::shared_ptr<Errand>& errand, Lock& lock) {
  const auto most_rows = static_cast<std::size_t>(
      std::clamp(std::min(kRunBytes / bytes_in_row_, kMostReadsInRun / reads_in_row_), 1.0, kMostRowsWanted));
  const std::size_t rows = std::min(most_rows, errand->indices.size() - errand->planned);
  const auto run =
      std::make_shared<Run>(Run{.begin = errand->planned, .end = errand->planned + rows, .rows_left = rows});
  errand->planned = run->end;
  errand->runs.push_back(run);
  bytes_held_ += run->bytes = static_cast<std::uint64_t>(bytes_in_row_) * rows;
  ++runs_held_;
  ++busy_;
  // Locating can wait for the storage too.
  call_threads(1);
  if (!has_room()) run_changed_.notify_all();
  lock.unlock();

  io::Needs needs;
  for (std::size_t row = run->begin; row < run->end; ++row)
    locate_if_possible(*recipe_->dataset, errand->indices[row], recipe_->program.positions, needs);
  std::vector<io::Need> reads = std::move(needs).merged();

  lock.lock();
  --busy_;
  if (is_stopped_) return;
  run->needs = std::move(reads);
  run->buffers.resize(run->needs.size());
  run->reads_left += run->needs.size();
  for (const io::Need& need : run->needs) {
    reads_.push_back({run, run->pieces.size()});
    run->pieces.push_back({need.owner(), need.extent.offset});
  }
  call_threads(reads_.size());
  finish_read(*run);
}

void ReadAhead::fetch(const Read& read, std::size_t thread, Lock& lock) {
  ++busy_;
  lock.unlock();
  const io::Need& need = read.run->needs[read.number];
  BufferStock::Buffer& buffer = read.run->buffers[read.number];
  const auto room = [&](std::size_t bytes) { return (buffer = stock_.take(bytes)).first(bytes); };
  const io::ReadScope scope;
  const Clock::time_point start = Clock::now();
  Stopwatch watch(Work::kReading);
  Bytes bytes;
  try {
    if (need.set != nullptr) {
      bytes = need.set->fetch(need.extent.offset, need.name, room);
    } else {
      const std::span<std::byte> into = room(need.extent.size);
      need.file->stop_guessing();
      need.file->read(need.extent.offset, into);
      const TimedRead timed;
      io::ReadScope::confirm();
      bytes = into;
    }
  } catch (const std::exception&) {
    // The piece stays empty.
  }
  usage_->count(scope.cache_counts());
  if (trace_) trace_->add_read(thread, start, bytes.size());

  lock.lock();
  --busy_;
  read.run->pieces[read.number].bytes = bytes;
  review(watch.read());
  finish_read(*read.run);
}

void ReadAhead::finish_read(Run& run) {
  if (--run.reads_left != 0) return;
  run_changed_.notify_all();
  usage_->count_fetched(run.end - run.begin);
  std::uint64_t bytes = 0;
  // A read that found no room counts by the size that it would have had, where that is known.
  for (std::size_t i = 0; i < run.pieces.size(); ++i)
    bytes += std::max<std::uint64_t>(run.pieces[i].bytes.size(), run.needs[i].extent.size);
  if (!run.is_released) bytes_held_ += bytes - std::exchange(run.bytes, bytes);

  const auto rows = static_cast<double>(run.end - run.begin);
  const double weight = std::exchange(has_measured_, true) ? 0.125 : 1;
  bytes_in_row_ += weight * (std::max(static_cast<double>(bytes) / rows, 1.0) - bytes_in_row_);
  reads_in_row_ += weight * (std::max(static_cast<double>(run.pieces.size()), 1.0) / rows - reads_in_row_);
  if (is_awake_)
    rows_wanted_ =
        static_cast<std::size_t>(std::min(2 * static_cast<double>(limit()) / reads_in_row_, kMostRowsWanted));
}

void ReadAhead::review(const Stopwatch::Result& read) {
  constexpr Seconds kShortestPeriod{0.1};
  constexpr std::uint64_t kFewestReads = 100;
  constexpr double kHungry = 0.02;
  ++period_.reads;
  period_.stalls += read.stalls;
  period_.read_seconds += read.seconds[static_cast<std::size_t>(Work::kStorage)];
  const Seconds length = Clock::now() - period_.start;
  if (!is_awake_ || length < kShortestPeriod || period_.reads < std::max(kFewestReads, 3 * limit())) return;

  if (period_.stalls * kFewestReads < period_.reads) {
    is_awake_ = false;
    rows_wanted_ = 0;
    run_changed_.notify_all();
  } else {
    control_.update(period_.read_seconds / static_cast<double>(period_.reads),
                    period_.waited_seconds > kHungry * length.count() * static_cast<double>(workers_));
    call_threads(reads_.size() + 1);
  }
  period_ = {};
}

}  // namespace dlfeed::detail
