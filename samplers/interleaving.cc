#include "samplers/interleaving.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace dlfeed::samplers {

// It is Huffman's tree, in which the heaviest sources pass the fewest roundings.
Interleaving::Interleaving(std::span<const double> weights, Rng rng) : sources_(weights.size()) {
  std::set<std::pair<double, std::size_t>> trees;
  const double heaviest = std::ranges::max(weights);
  for (std::size_t source = 0; source < sources_; ++source) {
    if (weights[source] / heaviest > 0) trees.emplace(weights[source] / heaviest, source);
  }
  while (trees.size() > 1) {
    const auto [light, lighter] = trees.extract(trees.begin()).value();
    const auto [heavy, heavier] = trees.extract(trees.begin()).value();
    trees.emplace(light + heavy, sources_ + nodes_.size());
    nodes_.push_back({static_cast<std::uint64_t>(light / (light + heavy) * 0x1p64), rng.next(), lighter, heavier});
  }
  root_ = trees.begin()->second;
}

std::uint64_t Interleaving::Node::lighter_among(std::uint64_t draws) const {
  return static_cast<std::uint64_t>((__uint128_t{draws} * share + phase) >> 64);
}

Interleaving::Draw Interleaving::operator[](std::uint64_t place) const {
  Draw draw = {root_, place};
  while (draw.source >= sources_) {
    const Node& node = nodes_[draw.source - sources_];
    const std::uint64_t before = node.lighter_among(draw.number);
    const bool is_lighter = node.lighter_among(draw.number + 1) != before;
    draw = is_lighter ? Draw{node.lighter, before} : Draw{node.heavier, draw.number - before};
  }
  return draw;
}

std::uint64_t Interleaving::sorted_draw(std::size_t tree, std::uint64_t begin, std::uint64_t end,
                                        std::uint64_t position) const {
  if (tree < sources_) return begin + position;
  const Node& node = nodes_[tree - sources_];
  const std::uint64_t of_lighter = node.lighter_among(end) - node.lighter_among(begin);
  const bool is_lighter = position < of_lighter;
  const auto of_child = [&](std::uint64_t draws) {
    return is_lighter ? node.lighter_among(draws) : draws - node.lighter_among(draws);
  };
  const std::uint64_t in_child = sorted_draw(is_lighter ? node.lighter : node.heavier, of_child(begin), of_child(end),
                                             is_lighter ? position : position - of_lighter);
  while (end - begin > 1) {
    const std::uint64_t middle = std::midpoint(begin, end);
    (of_child(middle) <= in_child ? begin : end) = middle;
  }
  return begin;
}

std::uint64_t Interleaving::place_of_rank(std::uint64_t first, std::uint64_t ranks, std::uint64_t rank) const {
  // 2^64 divided by the golden ratio, whose multiples are spread more evenly than those of any other number.
  constexpr std::uint64_t kGoldenFraction = 0x9E3779B97F4A7C15;
  const std::uint64_t turn = first / ranks * kGoldenFraction;
  // Of two sources, the lighter can simply go to the ranks in turn.
  const std::uint64_t rotation = nodes_.size() == 1 ? nodes_[0].lighter_among(first) % ranks
                                                    : static_cast<std::uint64_t>(__uint128_t{turn} * ranks >> 64);
  return sorted_draw(root_, first, first + ranks, (rank + ranks - rotation) % ranks);
}

}  // namespace dlfeed::samplers
