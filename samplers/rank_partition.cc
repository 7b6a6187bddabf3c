#include "samplers/rank_partition.h"

#include <algorithm>

#include "core/bytes.h"

namespace dlfeed::samplers {

RankPartition::RankPartition(std::uint64_t places, std::uint64_t steps_together, const Position& start,
                             const Ranks& ranks, Tail tail)
    : places_(places),
      start_(std::min(start.place, places)),
      end_(tail == Tail::kDrop ? places - (places - start_) % ranks.world_size : places),
      slots_(delivered() / ranks.world_size),
      ranks_(ranks),
      step_width_(start.order_key.world_size),
      steps_together_(steps_together) {
  const std::uint64_t left_over = delivered() % ranks.world_size;
  if (tail == Tail::kPad ? left_over != 0 : ranks.rank < left_over) ++slots_;
  if (start.pass == 0 || steps_together == 0) return;
  Rng rng{start.order_key.seed, start.order_key.epoch, start.pass};
  key_ = rng.next();
  runs_.emplace(places / step_width_ / steps_together, rng);
}

RankPartition::Slot RankPartition::slot(std::uint64_t number) const {
  Slot one{};
  read(number, {&one, 1});
  return one;
}

void RankPartition::read(std::uint64_t first, std::span<Slot> slots) const {
  for (Slot& each : slots) each = slot_in_sequence(first++);
  if (!runs_) return;
  std::array<std::uint64_t, kSlotsAtOnce> runs;
  const std::uint64_t last_run = std::max<std::uint64_t>(runs_->size(), 1) - 1;
  for (std::size_t i = 0; i < slots.size(); ++i)
    runs[i] = std::min(slots[i].place / step_width_ / steps_together_, last_run);
  if (runs_->size() != 0) runs_->look_up(std::span(runs).first(slots.size()));
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].valid) slots[i].source = slots[i].place = shuffled(slots[i].place, runs[i]);
  }
}

RankPartition::Slot RankPartition::slot_in_sequence(std::uint64_t number) const {
  const std::uint64_t in_sequence = start_ + number * ranks_.world_size + ranks_.rank;
  if (in_sequence >= end_) return {places_ + in_sequence - end_, (in_sequence - end_) % places_, false};
  return {in_sequence, in_sequence, true};
}

std::uint64_t RankPartition::shuffled(std::uint64_t place, std::uint64_t new_run) const {
  const std::uint64_t whole_steps = places_ / step_width_;
  const std::uint64_t step = place / step_width_;
  if (step == whole_steps) return place;
  // A last run that is short stays last.
  const std::uint64_t run = step / steps_together_;
  const std::uint64_t first = (run < runs_->size() ? new_run : run) * steps_together_;
  const std::uint64_t length = std::min(steps_together_, whole_steps - first);
  const std::uint64_t within = length == 1 ? 0 : Feistel(length, Rng{key_, run}).index(step % steps_together_);
  return (first + within) * step_width_ + place % step_width_;
}

std::uint64_t RankPartition::place_after(std::uint64_t slots) const {
  return slots >= divide_up(places_ - start_, ranks_.world_size) ? places_ : start_ + slots * ranks_.world_size;
}

}  // namespace dlfeed::samplers
