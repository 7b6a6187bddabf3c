#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/ranks.h"
#include "dlfeed/samplers.h"
#include "samplers/permutation.h"
#include "samplers/position.h"

namespace dlfeed::samplers {

/// The places of a global order that one rank takes in a pass.
///
/// A pass goes through the order in steps of W places, and after the first it permutes the whole steps, alike on all
/// ranks. So it reshuffles each rank's share and moves nothing between ranks. What is left of that sequence at the
/// start is dealt round the ranks that there are now, which may be other than W.
class Share {
 public:
  struct Turn {
    /// For a filler, beyond the places that are delivered.
    std::uint64_t place;
    /// The place whose content it has: its own, unless it is a filler.
    std::uint64_t source;
    bool valid;
  };

  /// `steps_together` is 0 for an order that no pass shuffles.
  Share(std::uint64_t places, std::uint64_t steps_together, const Position& start, const Ranks& ranks, Tail tail);

  /// Of this rank, with the tail's fillers.
  std::uint64_t turns() const { return turns_; }
  /// From `turns` on there are only fillers.
  Turn turn(std::uint64_t number) const;
  /// The same for up to kTurnsAtOnce that follow each other, and faster.
  void read(std::uint64_t first, std::span<Turn> turns) const;
  static constexpr std::size_t kTurnsAtOnce = 32;

  /// The sequence's places that are behind all ranks once each has had `turns`.
  std::uint64_t place_after(std::uint64_t turns) const;
  /// Of the sequence's places, those that are delivered.
  std::uint64_t delivered() const { return end_ - start_; }

 private:
  Turn turn_in_sequence(std::uint64_t number) const;
  /// `new_run` is where its run goes, if that is a whole one.
  std::uint64_t shuffled(std::uint64_t place, std::uint64_t new_run) const;

  std::uint64_t places_;
  std::uint64_t start_;
  std::uint64_t end_;
  std::uint64_t turns_;
  Ranks ranks_;

  std::uint64_t step_width_;
  std::uint64_t steps_together_;
  /// In a later pass: the order of the whole runs of steps, and the key of the order within each run.
  std::optional<Permutation> runs_;
  std::uint64_t key_ = 0;
};

}  // namespace dlfeed::samplers
