#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dlfeed/random.h"

namespace dlfeed::samplers {

/// An endless sequence of sources, in which each has its share of every stretch. Any place is computed by itself.
///
/// The sources are the leaves of a binary tree. Of the first n draws that come to a node, floor(n × share + phase) go
/// to its lighter child.
class Interleaving {
 public:
  struct Draw {
    std::size_t source;
    /// How often the source has been drawn before.
    std::uint64_t number;
  };

  /// No weight is negative, and one at least is positive.
  Interleaving(std::span<const double> weights, Rng rng);

  Draw operator[](std::uint64_t place) const;

  /// Which of the `ranks` places from `first` on a rank takes. The sequence may repeat every `ranks` places, so a rank
  /// that always took the same one could get one source alone. Instead the places are sorted by source, and rotated
  /// among the ranks from step to step.
  std::uint64_t place_of_rank(std::uint64_t first, std::uint64_t ranks, std::uint64_t rank) const;

 private:
  struct Node {
    std::uint64_t lighter_among(std::uint64_t draws) const;

    /// Fractions of 2^64.
    std::uint64_t share;
    std::uint64_t phase;
    /// A source, or the number of sources plus that of a node.
    std::size_t lighter;
    std::size_t heavier;
  };

  /// Of a tree's draws from `begin` to `end`, the one that comes at `position` if they are sorted by source.
  std::uint64_t sorted_draw(std::size_t tree, std::uint64_t begin, std::uint64_t end, std::uint64_t position) const;

  std::size_t sources_;
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
};

}  // namespace dlfeed::samplers
