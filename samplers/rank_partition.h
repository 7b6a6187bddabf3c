#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "samplers/batch_schedule.h"
#include "samplers/permutation.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed::samplers {

/// The places of a global order that one rank takes in a pass. The rank's n-th sample is its slot n.
///
/// A pass goes through the order in steps of W places, where W is the world size that the order was made for. Passes
/// after the first permute whole steps, alike on all ranks, which reshuffles each rank's samples and moves none between
/// ranks. On resuming, the remaining places are assigned round-robin to the ranks that exist now.
class RankPartition final : public Order {
 public:
  /// `order` is the sampler's global order, or the numbers of its batches.
  RankPartition(const ShardedSampler& sampler, std::shared_ptr<const Order> order, const GlobalOrder& global,
                const Position& start);

  /// The number of this rank's slots, including the fillers that `Tail::kPad` adds.
  std::uint64_t size() const override { return slots_; }
  std::uint64_t index(std::uint64_t slot) const override { return row(slot).index; }
  std::size_t read(std::uint64_t first, std::span<std::uint64_t> indices) const override;

  /// A slot of `size()` or more gives a filler, whose place lies beyond the order's end.
  Row row(std::uint64_t slot) const;
  /// Fills in consecutive slots, faster than `row` would.
  void read_rows(std::uint64_t first, std::span<Row> rows) const;

  /// How many places all ranks together have consumed once each has taken that many slots.
  std::uint64_t place_after(std::uint64_t slots) const;
  /// The number of slots of the rank that has the most.
  std::uint64_t most_slots() const { return divide_up(end_ - start_, ranks_.world_size); }
  /// Whether the ranks do not divide the places that they deliver.
  bool is_uneven() const { return (end_ - start_) % ranks_.world_size != 0; }
  bool has_fillers() const { return tail_ == Tail::kPad && is_uneven(); }

 private:
  static constexpr std::size_t kSlotsAtOnce = 32;

  /// Fills in up to kSlotsAtOnce rows.
  void read_some(std::uint64_t first, std::span<Row> rows) const;
  /// Where a later pass moves `place`. `new_run` is the new number of its run of steps, if that run is a whole one.
  std::uint64_t shuffled(std::uint64_t place, std::uint64_t new_run) const;
  /// Where an order that keeps shares moves one of this rank's places.
  std::uint64_t keeping_shares(std::uint64_t place) const;

  std::shared_ptr<const Order> order_;
  decltype(GlobalOrder::place_of_rank) place_of_rank_;
  Ranks ranks_;
  Tail tail_;
  std::uint64_t places_;
  /// The places from `start_` to `end_` are delivered.
  std::uint64_t start_;
  std::uint64_t end_;
  std::uint64_t slots_;

  std::uint64_t step_width_;
  std::uint64_t steps_together_;
  /// In a later pass: the order of the whole runs of steps, and the key of the order within each run.
  std::optional<Permutation> runs_;
  std::uint64_t key_ = 0;
  /// In a later pass of an order that keeps shares: the place at which it starts.
  std::uint64_t rotation_ = 0;
};

}  // namespace dlfeed::samplers
