#include "loader/work_queue.h"

#include <algorithm>

namespace dlfeed::detail {
namespace {

bool has_rows_left(const std::shared_ptr<Draft>& draft) { return draft->rows_claimed < draft->rows.size(); }

bool has_work_left(const std::shared_ptr<Draft>& draft) {
  return has_rows_left(draft) || draft->stripes_claimed < draft->stripes;
}

}  // namespace

WorkQueue::WorkQueue(const MemoryBudget& budget, bool probes_size) : budget_(budget) {
  if (!probes_size) scratch_bytes_ = 0;
  update_allowance();
}

WorkQueue::Allowance WorkQueue::allowance() const {
  const std::lock_guard lock(mutex_);
  return allowance_;
}

void WorkQueue::update_allowance() {
  const std::size_t scratch = scratch_bytes_.value_or(0);
  std::size_t batch_bytes = 0;
  for (const Forecast& forecast : forecasts_ ? std::span(*forecasts_) : std::span<Forecast>()) {
    // Rows that vary are set aside before they are copied into the batch.
    batch_bytes += forecast.ragged ? 2 * std::max(forecast.batch_bytes, forecast.form.bytes())
                                   : forecast.bytes_for(rows_in_batch_);
  }
  // Samples that are collated in Python have no columns, and are about as large as their scratch memory.
  if (forecasts_ && forecasts_->empty()) batch_bytes = scratch * rows_in_batch_;

  const Allowance before = allowance_;
  allowance_.batches = budget_.batches(batch_bytes);
  allowance_.workers = budget_.workers(scratch, allowance_.batches * rows_in_batch_);
  // A row that has no memory yet takes twice as much.
  if (!forecasts_ && (!scratch_bytes_ || scratch > MemoryBudget::kSmallScratch))
    allowance_.workers = std::min(allowance_.workers, MemoryBudget::kFewestWorkers);
  if (allowance_.workers > before.workers) work_came_.notify_all();
  if (allowance_.batches > before.batches) front_changed_.notify_all();
}

void WorkQueue::note_scratch(std::size_t bytes) {
  constexpr std::size_t kClaimsInMean = 8;
  // Small samples, which come at the highest rates, change nothing.
  if (scratch_bytes_ && std::max(*scratch_bytes_, bytes) <= MemoryBudget::kSmallScratch && forecasts_ &&
      !forecasts_->empty())
    return;
  scratch_bytes_ = (scratch_bytes_.value_or(bytes) * (kClaimsInMean - 1) + bytes) / kClaimsInMean;
  update_allowance();
}

void WorkQueue::expect_scratch(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!scratch_bytes_) note_scratch(bytes);
}

bool WorkQueue::may_keep_scratch(std::size_t worker, std::size_t bytes) const {
  if (bytes <= MemoryBudget::kSmallScratch) return true;
  const std::lock_guard lock(mutex_);
  return worker < budget_.workers(bytes, allowance_.batches * rows_in_batch_);
}

std::optional<Claim> WorkQueue::claim(std::size_t worker, std::size_t most_rows, bool wait) {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const auto oldest = worker < allowance_.workers ? std::ranges::find_if(drafts_, has_work_left) : drafts_.end();
    if (oldest != drafts_.end() && !has_rows_left(*oldest))
      return Claim{*oldest, 0, 0, true, Stripe{(*oldest)->stripes_claimed++, (*oldest)->stripes}};
    if (oldest != drafts_.end() && ((*oldest)->has_memory || !forecasts_)) {
      Draft& draft = **oldest;
      const std::size_t begin = draft.rows_claimed;
      const std::size_t count =
          draft.has_memory ? std::min(most_rows, divide_up(draft.rows.size(), allowance_.workers)) : 1;
      draft.rows_claimed = std::min(begin + count, draft.rows.size());
      return Claim{*oldest, begin, draft.rows_claimed, draft.has_memory};
    }
    if (!wait) break;
    work_came_.wait(lock);
  }
  return std::nullopt;
}

bool WorkQueue::introduce(Draft& draft, std::vector<Forecast> forecasts) {
  const std::lock_guard lock(mutex_);
  if (draft.cancelled) return false;
  if (!forecasts_) {
    forecasts_ = std::move(forecasts);
    update_allowance();
    front_changed_.notify_all();
  }
  give_columns(draft);
  return true;
}

void WorkQueue::give_columns(Draft& draft) const {
  if (draft.has_columns) return;
  draft.columns.resize(forecasts_->size());
  for (std::size_t i = 0; i < draft.columns.size(); ++i) {
    draft.columns[i].reset((*forecasts_)[i].name, draft.rows.size());
  }
  draft.has_columns = true;
}

bool WorkQueue::finish(const Claim& claim, Tally&& tally) {
  Draft& draft = *claim.draft;
  const std::lock_guard lock(mutex_);
  // Letting go of a user's exception runs the user's code. One that is displaced outlives the lock in `tally`.
  draft.tally.add(tally);
  if (claim.stripe) return ++draft.stripes_done == draft.stripes && !draft.cancelled;
  note_scratch(tally.scratch_bytes);
  draft.rows_done += claim.end - claim.begin;
  if (draft.tally.error) {  // Rows go out in order, so none of the rest can hold an earlier fault.
    draft.rows_done += draft.rows.size() - draft.rows_claimed;
    draft.rows_claimed = draft.rows.size();
  }
  return draft.rows_done == draft.rows.size() && !draft.cancelled;
}

void WorkQueue::offer_stripes(Draft& draft, std::size_t count) {
  std::unique_lock lock(mutex_);
  draft.stripes = count;
  lock.unlock();
  // The caller claims one itself.
  if (count > 1) work_came_.notify_all();
}

void WorkQueue::complete(Draft& draft) {
  std::unique_lock lock(mutex_);
  draft.complete = true;
  const bool is_front = !drafts_.empty() && drafts_.front().get() == &draft;
  lock.unlock();
  if (is_front) front_changed_.notify_all();
}

void WorkQueue::push(std::shared_ptr<Draft> draft) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  draft->rows_claimed = draft->rows_done = draft->stripes = draft->stripes_claimed = draft->stripes_done = 0;
  draft->has_columns = draft->has_memory = draft->complete = false;
  if (draft->rows.size() > rows_in_batch_) {
    rows_in_batch_ = draft->rows.size();
    update_allowance();
  }
  drafts_.push_back(std::move(draft));
  if (!forecasts_) work_came_.notify_all();
}

WorkQueue::Front WorkQueue::wait_for_front(Clock::time_point deadline) {
  const auto state = [this] {
    if (stopped_) return Front::kStopped;
    if (drafts_.front()->complete) return Front::kComplete;
    return first_without_memory() != nullptr ? Front::kNeedsMemory : Front::kNotYet;
  };
  std::unique_lock lock(mutex_);
  while (state() == Front::kNotYet && Clock::now() < deadline) front_changed_.wait_until(lock, deadline);
  return state();
}

std::shared_ptr<Draft> WorkQueue::front() const {
  const std::lock_guard lock(mutex_);
  return stopped_ ? nullptr : drafts_.front();
}

void WorkQueue::drop(std::size_t count) {
  std::vector<std::shared_ptr<Draft>> dropped;  // They may free memory, so they outlive the lock.
  const std::lock_guard lock(mutex_);
  for (; count > 0 && !drafts_.empty(); --count) {
    drafts_.front()->cancelled = !drafts_.front()->complete;
    dropped.push_back(std::move(drafts_.front()));
    drafts_.pop_front();
  }
}

Draft* WorkQueue::first_without_memory() const {
  if (!forecasts_) return nullptr;
  const auto end = drafts_.begin() + static_cast<std::ptrdiff_t>(std::min(drafts_.size(), allowance_.batches));
  const auto found =
      std::find_if(drafts_.begin(), end, [](const auto& draft) { return !draft->has_memory && has_rows_left(draft); });
  return found == end ? nullptr : found->get();
}

void WorkQueue::provide(Pool& pool) {
  while (true) {
    std::vector<std::shared_ptr<Lease>> leases;
    std::unique_lock lock(mutex_);
    Draft* const draft = first_without_memory();
    if (draft == nullptr) return;
    const std::size_t rows = draft->rows.size();
    lock.unlock();

    for (const Forecast& forecast : *forecasts_) {
      leases.push_back(forecast.form.kind == Kind::kArray ? pool.lease(forecast.name, forecast.bytes_for(rows))
                                                          : nullptr);
    }

    lock.lock();
    if (first_without_memory() != draft) continue;  // It has failed in the meantime, or the loader has stopped.
    give_columns(*draft);
    for (std::size_t i = 0; i < leases.size(); ++i) draft->columns[i].provide((*forecasts_)[i], std::move(leases[i]));
    draft->has_memory = true;
    lock.unlock();
    work_came_.notify_all();
  }
}

void WorkQueue::learn_from(const Draft& draft) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < draft.columns.size(); ++i) {
    Forecast& forecast = (*forecasts_)[i];
    const Forecast& outcome = draft.columns[i].outcome();
    // Rows that have varied will vary again.
    forecast.ragged =
        outcome.ragged || (draft.columns[i].has_lengths() && (forecast.ragged || forecast.form != outcome.form));
    forecast.batch_bytes = outcome.batch_bytes;
    forecast.form = outcome.form;
  }
  update_allowance();
}

void WorkQueue::forget() {
  const std::lock_guard lock(mutex_);
  forecasts_.reset();
  update_allowance();
}

void WorkQueue::stop() {
  decltype(drafts_) dropped;
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const auto& draft : drafts_) draft->cancelled = true;
  dropped.swap(drafts_);
  work_came_.notify_all();
  front_changed_.notify_all();
}

}  // namespace dlfeed::detail
