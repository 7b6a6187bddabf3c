#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dlfeed/random.h"

namespace dlfeed::samplers {

/// An endless sequence of sources, in which each has its share of every stretch. Any place is computed by itself.
///
/// The sources are the leaves of a binary tree. Of the first n draws that come to a node, floor(n × share + dither) go
/// to its lighter child. With no dither the pattern would repeat, and a rank that takes every other place could get one
/// source alone. The dither moves between 0 and 1 at an irrational pace, which no number of ranks keeps step with.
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

 private:
  /// Its numbers are fractions of 2^64.
  struct Node {
    std::uint64_t lighter_among(std::uint64_t draws) const;

    std::uint64_t share;
    std::uint64_t pace;
    std::uint64_t phase;
    /// A source, or the number of sources plus that of a node.
    std::size_t lighter;
    std::size_t heavier;
  };

  std::size_t sources_;
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
};

}  // namespace dlfeed::samplers
