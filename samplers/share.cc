#include "samplers/share.h"

#include <algorithm>

#include "core/bytes.h"

namespace dlfeed::samplers {

Share::Share(std::uint64_t places, std::uint64_t steps_together, const Position& start, const Ranks& ranks, Tail tail)
    : places_(places),
      start_(std::min(start.place, places)),
      end_(tail == Tail::kDrop ? places - (places - start_) % ranks.world_size : places),
      turns_(delivered() / ranks.world_size),
      ranks_(ranks),
      step_width_(start.deal.world_size),
      steps_together_(steps_together) {
  const std::uint64_t left_over = delivered() % ranks.world_size;
  if (tail == Tail::kPad ? left_over != 0 : ranks.rank < left_over) ++turns_;
  if (start.pass == 0 || steps_together == 0) return;
  Rng rng{start.deal.seed, start.deal.epoch, start.pass};
  key_ = rng.next();
  runs_.emplace(places / step_width_ / steps_together, rng);
}

Share::Turn Share::turn(std::uint64_t number) const {
  const std::uint64_t in_sequence = start_ + number * ranks_.world_size + ranks_.rank;
  if (in_sequence >= end_) return {places_ + in_sequence - end_, (in_sequence - end_) % places_, false};
  const std::uint64_t place = runs_ ? shuffled(in_sequence) : in_sequence;
  return {place, place, true};
}

std::uint64_t Share::shuffled(std::uint64_t place) const {
  const std::uint64_t whole_steps = places_ / step_width_;
  const std::uint64_t step = place / step_width_;
  if (step == whole_steps) return place;
  // A last run that is short stays last.
  const std::uint64_t run = step / steps_together_;
  const std::uint64_t first = (run < runs_->size() ? runs_->index(run) : run) * steps_together_;
  const std::uint64_t length = std::min(steps_together_, whole_steps - first);
  const std::uint64_t within = length == 1 ? 0 : Feistel(length, Rng{key_, run}).index(step % steps_together_);
  return (first + within) * step_width_ + place % step_width_;
}

std::uint64_t Share::place_after(std::uint64_t turns) const {
  return turns >= divide_up(places_ - start_, ranks_.world_size) ? places_ : start_ + turns * ranks_.world_size;
}

}  // namespace dlfeed::samplers
