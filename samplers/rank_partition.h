#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/ranks.h"
#include "dlfeed/samplers.h"
#include "samplers/permutation.h"
#include "samplers/position.h"

namespace dlfeed::samplers {

/// The places of a global order that one rank takes in a pass. The rank's n-th sample is its slot n.
///
/// A pass goes through the order in steps of W places, where W is the world size that the order was made for. Passes
/// after the first permute whole steps, alike on all ranks, which reshuffles each rank's samples and moves none between
/// ranks. On resuming, the remaining places are assigned round-robin to the ranks that exist now.
class RankPartition {
 public:
  struct Slot {
    /// The place in the global order. A filler gets a place beyond the order's end.
    std::uint64_t place;
    /// The place whose sample is read. It equals `place`, except for a filler.
    std::uint64_t source;
    bool valid;
  };

  /// `steps_together` is 0 for an order that no pass shuffles.
  RankPartition(std::uint64_t places, std::uint64_t steps_together, const Position& start, const Ranks& ranks,
                Tail tail);

  /// The number of this rank's slots, including the fillers that `Tail::kPad` adds.
  std::uint64_t slots() const { return slots_; }
  /// A `number` of `slots()` or more gives a filler.
  Slot slot(std::uint64_t number) const;
  /// Fills in up to kSlotsAtOnce consecutive slots, faster than `slot` would.
  void read(std::uint64_t first, std::span<Slot> slots) const;
  static constexpr std::size_t kSlotsAtOnce = 32;

  /// How many places all ranks together have consumed once each has taken that many slots.
  std::uint64_t place_after(std::uint64_t slots) const;
  /// How many places all ranks together deliver from the start position on, without fillers.
  std::uint64_t delivered() const { return end_ - start_; }

 private:
  Slot slot_in_sequence(std::uint64_t number) const;
  /// Where a later pass moves `place`. `new_run` is the new number of its run of steps, if that run is a whole one.
  std::uint64_t shuffled(std::uint64_t place, std::uint64_t new_run) const;

  std::uint64_t places_;
  std::uint64_t start_;
  std::uint64_t end_;
  std::uint64_t slots_;
  Ranks ranks_;

  std::uint64_t step_width_;
  std::uint64_t steps_together_;
  /// In a later pass: the order of the whole runs of steps, and the key of the order within each run.
  std::optional<Permutation> runs_;
  std::uint64_t key_ = 0;
};

}  // namespace dlfeed::samplers
