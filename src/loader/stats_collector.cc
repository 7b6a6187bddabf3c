#include "loader/stats_collector.h"

#include "loader/memory_budget.h"

namespace dlfeed {

std::string_view name_of(Bottleneck bottleneck) {
  return std::array{"trainer", "cpu", "storage"}[static_cast<std::size_t>(bottleneck)];
}

namespace detail {
namespace {

void estimate_repacking(Stats& stats) {
  // The share of their time that PNG photos take once they are repacked.
  constexpr double kRepackedShare = 1.0 / 3;
  SlowImageStats& slow = stats.slow_images;
  if (slow.count == 0 || stats.seconds.busy() <= 0) return;
  // The workers' time also covers rows that are still prefetched.
  const double busy =
      stats.seconds.busy() * static_cast<double>(stats.samples) / static_cast<double>(stats.samples_made);
  slow.share = std::min(slow.seconds / busy, 1.0);
  slow.repack_gain = 1 / (1 - slow.share * (1 - kRepackedShare));
}

}  // namespace

Bottleneck bottleneck_of(double wait_fraction, const StageSeconds& seconds) {
  if (wait_fraction < 0.1) return Bottleneck::kTrainer;
  return seconds.storage > 0.2 * seconds.busy() ? Bottleneck::kStorage : Bottleneck::kCpu;
}

StatsCollector::Wait::~Wait() {
  const TimePoint now = stats_.clock_.now();
  const std::lock_guard lock(stats_.mutex_);
  stats_.waited_ += now - start_;
  stats_.iterated_ += now - (begins_iteration_ ? start_ : stats_.last_wait_ended_);
  stats_.last_wait_ended_ = now;
}

void StatsCollector::count_io(const IoCounts& more) {
  if (more.cached.hit_bytes != 0) hit_bytes_ += more.cached.hit_bytes;
  if (more.cached.missed_bytes != 0) missed_bytes_ += more.cached.missed_bytes;
  if (more.requests.count == 0) return;
  const std::lock_guard lock(mutex_);
  requests_ += more.requests;
}

void StatsCollector::count_delivered(std::uint64_t rows, const BatchStatus& status) {
  const std::lock_guard lock(mutex_);
  delivered_.samples += rows;
  delivered_.batches += 1;
  delivered_.skipped += status.rows_replaced;
  delivered_.bytes_read += status.bytes_read;
  delivered_.jpeg += status.decoding.jpeg;
  delivered_.slow_images.count += status.decoding.slow_images;
  delivered_.slow_images.seconds += status.decoding.slow_time.count();
}

Stats StatsCollector::read() const {
  const std::lock_guard lock(mutex_);
  Stats stats = delivered_;
  if (iterated_ > Seconds::zero()) {
    stats.samples_per_second = static_cast<double>(stats.samples) / iterated_.count();
    stats.wait_fraction = waited_ / iterated_;
  }
  std::array<double, kKindsOfWork> sums{};
  for (const Counters& worker : counters_) {
    for (std::size_t work = 0; work < kKindsOfWork; ++work) sums[work] += worker.seconds_[work];
    if (const TimePoint since = worker.idle_since_; since != Counters::kNotIdle)
      sums[static_cast<std::size_t>(Work::kIdle)] += Seconds(clock_.now() - since).count();
    stats.samples_made += worker.rows_;
    if (const std::size_t bytes = worker.scratch_bytes_; bytes > MemoryBudget::kSmallScratch)
      stats.memory.scratch_bytes += bytes;
  }
  stats.seconds = {sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]};
  stats.bottleneck = bottleneck_of(stats.wait_fraction, stats.seconds);
  estimate_repacking(stats);
  stats.memory.batch_bytes = *set_aside_;
  stats.samples_fetched = rows_fetched_;
  if (hit_bytes_ + missed_bytes_ != 0) stats.cache = {hit_bytes_, missed_bytes_};
  if (requests_.count != 0)
    stats.requests = {requests_,
                      iterated_ > Seconds::zero() ? static_cast<double>(requests_.count) / iterated_.count() : 0};
  return stats;
}

}  // namespace detail
}  // namespace dlfeed
