#include "loader/worker.h"

#include <algorithm>
#include <numeric>

#include "dataset/reading.h"
#include "image/jpeg/decoder.h"
#include "io/cold_reads.h"

namespace dlfeed::detail {
namespace {

// Tiny samples are claimed in runs of about this long, beside which the queue's lock and the clock cost nothing.
constexpr std::chrono::microseconds kRunTime{200};
// Less is mixed in the time that it takes to wake another worker.
constexpr std::size_t kLeastStripeBytes = std::size_t{128} << 10;

}  // namespace

Worker::Worker(Workplace place, std::size_t number)
    : place_(std::move(place)),
      number_(number),
      account_(place_.usage->account(number)),
      maker_(*place_.recipe, *place_.queue, activity_, place_.usage->set_aside()) {}

bool Worker::work(bool wait) {
  if (wait) account_.begin_idling(Clock::now());
  const std::optional<Claim> claim = place_.queue->claim(number_, rows_to_claim_, wait);
  const Clock::time_point start = Clock::now();
  if (wait) account_.end_idling(start);
  if (!claim) return false;

  collating_ = {};
  claim->stripe ? work_on_stripe(*claim, start) : work_on_rows(*claim, start);
  activity_.stage.store(Activity::Stage::kIdle, std::memory_order_relaxed);
  return true;
}

void Worker::release_scratch() {
  maker_.scratch() = Scratch();
  account_.set_scratch(0);
}

void Worker::work_on_rows(const Claim& claim, Clock::time_point start) {
  Tally tally = make_rows(claim);
  tally.scratch_bytes = maker_.scratch().bytes_held();
  account_.set_scratch(tally.scratch_bytes);
  if (!place_.queue->may_keep_scratch(number_, tally.scratch_bytes)) release_scratch();
  const std::size_t rows = claim.end - claim.begin;
  const Clock::time_point made = Clock::now();
  const Seconds length = made - start;
  const double rows_in_run_time = kRunTime / (length - waited_) * static_cast<double>(rows);
  rows_to_claim_ = static_cast<std::size_t>(std::clamp(rows_in_run_time, 1.0, 2.0 * static_cast<double>(rows)));
  // Before the rows are handed in, so that the stats of a delivered batch hold its work.
  account_for(length, static_cast<double>(tally.bytes_read) / static_cast<double>(rows));
  account_.count_rows(rows);
  if (place_.queue->finish(claim, std::move(tally))) settle(*claim.draft);
  account_.add(Work::kSteps, Seconds(Clock::now() - made - collating_).count());
}

void Worker::work_on_stripe(const Claim& claim, Clock::time_point start) {
  Draft& draft = *claim.draft;
  activity_.index.store(draft.rows[0].index, std::memory_order_relaxed);
  activity_.stage.store(Activity::Stage::kTransforming, std::memory_order_relaxed);
  Tally tally = draft.mix(*place_.recipe, *claim.stripe, maker_.scratch());
  account_.add(Work::kSteps, Seconds(Clock::now() - start).count());
  if (place_.queue->finish(claim, std::move(tally))) complete(draft);
}

void Worker::settle(Draft& draft) {
  if (!draft.settle_columns(*place_.recipe, nullptr) || !place_.recipe->batch_steps) return complete(draft);
  std::size_t bytes = 0;
  for (const Column& column : draft.columns) bytes += column.outcome().batch_bytes;
  place_.queue->offer_stripes(draft, std::clamp<std::size_t>(bytes / kLeastStripeBytes, 1, place_.workers));
}

void Worker::complete(Draft& draft) {
  if (place_.recipe->collate) {
    activity_.stage.store(Activity::Stage::kCollating, std::memory_order_relaxed);
    const Clock::time_point start = Clock::now();
    draft.collate(*place_.recipe);
    collating_ = Clock::now() - start;
    account_.add(Work::kCallables, collating_.count());
  }
  place_.queue->complete(draft);
}

Tally Worker::make_rows(const Claim& claim) {
  Tally tally;
  io::ReadScope scope;
  const io::ColdReads cold(place_.recipe->reads_cold);
  timed_ = {};
  waited_ = {};
  laps_.clear();
  image::jpeg::thread_stats() = {};
  const std::uint64_t first_index = claim.draft->rows[claim.begin].index;
  // One row stands for all, so that timing costs little however small the samples are.
  const std::size_t timed_row = std::midpoint(claim.begin, claim.end);
  for (std::size_t row = claim.begin; row < claim.end && !tally.error;) {
    const std::shared_ptr<Run> run = wait_for_run(claim, row);
    scope.offer(run ? std::span<const io::Piece>(run->pieces) : std::span<const io::Piece>());
    const std::size_t end = run ? std::min(run->end, claim.end) : claim.end;
    const std::size_t rows = end - row;
    for (; row < end && !tally.error; ++row)
      row == timed_row ? make_timed_row(claim, row, tally) : maker_.make_row(claim, row, tally);
    scope.offer({});
    run ? place_.read_ahead->note_used(*run, rows) : place_.usage->count_fetched(rows);
  }
  try {
    activity_.stage.store(Activity::Stage::kReading, std::memory_order_relaxed);
    io::ReadScope::confirm();
  } catch (const std::exception&) {
    // Any other fault of these rows may come from the change.
    tally = {};
    tally.fail_at(claim.begin, blame_sample(*place_.recipe->dataset, first_index));
  }
  activity_.stage.store(Activity::Stage::kWriting, std::memory_order_relaxed);
  tally.jpeg = image::jpeg::thread_stats();
  place_.usage->count(scope.cache_counts());
  if (!laps_.empty()) place_.trace->add_work(number_, laps_, first_index, claim.end - claim.begin);
  return tally;
}

std::shared_ptr<Run> Worker::wait_for_run(const Claim& claim, std::size_t row) {
  if (!claim.draft->errand) return nullptr;
  activity_.index.store(claim.draft->rows[row].index, std::memory_order_relaxed);
  activity_.stage.store(Activity::Stage::kReading, std::memory_order_relaxed);
  const Clock::time_point start = Clock::now();
  std::shared_ptr<Run> run = place_.read_ahead->wait_for(*claim.draft->errand, row, claim.end);
  if (!run) return nullptr;
  const Clock::time_point end = Clock::now();
  waited_ += end - start;
  if (place_.trace && place_.trace->is_open()) laps_.push_back({Work::kStorage, start, end});
  return run;
}

void Worker::make_timed_row(const Claim& claim, std::size_t row, Tally& tally) {
  Stopwatch watch(Work::kSteps, place_.trace && place_.trace->is_open() ? &laps_ : nullptr);
  maker_.make_row(claim, row, tally);
  timed_ = watch.read();
}

void Worker::account_for(Seconds length, double bytes_in_row) {
  const double timed = std::accumulate(timed_.seconds.begin(), timed_.seconds.end(), 1e-12);
  for (std::size_t work = 0; work < kKindsOfWork; ++work)
    account_.add(static_cast<Work>(work), (length - waited_).count() * timed_.seconds[work] / timed);
  account_.add(Work::kStorage, waited_.count());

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
  if (is_slow && place_.read_ahead)
    place_.read_ahead->wake(stalls_.seconds / count, count / stalls_.other_seconds, bytes_in_row);
  if (is_slow || stalls_.rows == kRowsRemembered) stalls_ = {};
}

}  // namespace dlfeed::detail
