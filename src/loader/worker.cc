#include "loader/worker.h"

#include <algorithm>

namespace dlfeed::detail {
namespace {

// Tiny samples are claimed in runs of about this long, beside which the queue's lock costs nothing.
constexpr std::chrono::microseconds kRunTime{100};

}  // namespace

Worker::Worker(std::shared_ptr<const Recipe> recipe, std::shared_ptr<WorkQueue> queue, std::size_t shares)
    : recipe_(std::move(recipe)), queue_(std::move(queue)), shares_(shares), maker_(*recipe_, *queue_, activity_) {}

bool Worker::work(bool wait) {
  const std::optional<Claim> claim = queue_->claim(rows_to_claim_, shares_, wait);
  if (!claim) return false;

  const auto start = WorkQueue::Clock::now();
  Tally tally;
  for (std::size_t row = claim->begin; row < claim->end && !tally.error; ++row) maker_.make_row(*claim, row, tally);
  const std::size_t rows = claim->end - claim->begin;
  const double rows_in_run_time = kRunTime / Seconds(WorkQueue::Clock::now() - start) * static_cast<double>(rows);
  rows_to_claim_ = static_cast<std::size_t>(std::clamp(rows_in_run_time, 1.0, 2.0 * static_cast<double>(rows)));

  if (queue_->finish(*claim, std::move(tally))) {
    claim->draft->settle(*recipe_->dataset, nullptr);
    queue_->complete(*claim->draft);
  }
  activity_.stage.store(Activity::Stage::kIdle, std::memory_order_relaxed);
  return true;
}

}  // namespace dlfeed::detail
