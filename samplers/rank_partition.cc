#include "samplers/rank_partition.h"

#include <algorithm>

#include "core/bytes.h"

namespace dlfeed::samplers {

RankPartition::RankPartition(const ShardedSampler& sampler, std::shared_ptr<const Order> order,
                             const GlobalOrder& global, const Position& start)
    : order_(std::move(order)),
      place_of_rank_(global.place_of_rank),
      ranks_(sampler.ranks()),
      tail_(sampler.options().tail),
      places_(order_->size()),
      start_(std::min(start.place, places_)),
      end_(tail_ == Tail::kDrop ? places_ - (places_ - start_) % ranks_.world_size : places_),
      slots_((end_ - start_) / ranks_.world_size),
      step_width_(start.order_key.world_size),
      steps_together_(global.steps_together) {
  if (has_fillers() || ranks_.rank < (end_ - start_) % ranks_.world_size) ++slots_;
  if (start.pass == 0 || !sampler.traits().shuffles) return;
  Rng rng{start.order_key.seed, start.order_key.epoch, start.pass};
  key_ = rng.next();
  if (place_of_rank_) {
    rotation_ = key_ % std::max<std::uint64_t>(places_ / step_width_, 1) * step_width_;
    return;
  }
  runs_.emplace(places_ / step_width_ / steps_together_, rng);
}

Row RankPartition::row(std::uint64_t slot) const {
  Row one{};
  read_some(slot, {&one, 1});
  return one;
}

std::size_t RankPartition::read(std::uint64_t first, std::span<std::uint64_t> indices) const {
  const std::size_t count = std::min(indices.size(), slots_ - std::min(first, slots_));
  std::array<Row, kSlotsAtOnce> buffer;
  for (std::size_t done = 0; done < count; done += kSlotsAtOnce) {
    const std::span<Row> rows = std::span(buffer).first(std::min(kSlotsAtOnce, count - done));
    read_some(first + done, rows);
    std::ranges::transform(rows, &indices[done], &Row::index);
  }
  return count;
}

void RankPartition::read_rows(std::uint64_t first, std::span<Row> rows) const {
  for (std::size_t done = 0; done < rows.size(); done += kSlotsAtOnce)
    read_some(first + done, rows.subspan(done, std::min(kSlotsAtOnce, rows.size() - done)));
}

void RankPartition::read_some(std::uint64_t first, std::span<Row> rows) const {
  for (Row& row : rows) {
    const std::uint64_t place = start_ + first++ * ranks_.world_size + ranks_.rank;
    row = {.index = 0, .place = place < end_ ? place : places_ + place - end_, .valid = place < end_};
  }
  std::array<std::uint64_t, kSlotsAtOnce> buffer;
  const std::span<std::uint64_t> numbers = std::span(buffer).first(rows.size());
  if (runs_) {
    const std::uint64_t last_run = std::max<std::uint64_t>(runs_->size(), 1) - 1;
    for (std::size_t i = 0; i < rows.size(); ++i)
      numbers[i] = std::min(rows[i].place / step_width_ / steps_together_, last_run);
    if (runs_->size() != 0) runs_->look_up(numbers);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].valid) rows[i].place = shuffled(rows[i].place, numbers[i]);
    }
  }
  if (place_of_rank_) {
    for (Row& row : rows) row.place = row.valid ? keeping_shares(row.place) : row.place;
  }
  // Fillers repeat the start of the order.
  for (std::size_t i = 0; i < rows.size(); ++i) numbers[i] = rows[i].valid ? rows[i].place : rows[i].place % places_;
  order_->look_up(numbers);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].index = numbers[i];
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

std::uint64_t RankPartition::keeping_shares(std::uint64_t place) const {
  const std::uint64_t in_whole_steps = places_ / step_width_ * step_width_;
  const auto rotated = [&](std::uint64_t at) { return at < in_whole_steps ? (at + rotation_) % in_whole_steps : at; };
  const std::uint64_t first = place - ranks_.rank;
  const std::uint64_t last = first + ranks_.world_size - 1;
  const bool is_one_stretch =
      last < end_ && rotated(last) - rotated(first) == last - first && (rotation_ == 0 || last < in_whole_steps);
  return is_one_stretch ? place_of_rank_(rotated(first), ranks_.world_size, ranks_.rank) : rotated(place);
}

std::uint64_t RankPartition::place_after(std::uint64_t slots) const {
  return slots >= divide_up(places_ - start_, ranks_.world_size) ? places_ : start_ + slots * ranks_.world_size;
}

}  // namespace dlfeed::samplers
