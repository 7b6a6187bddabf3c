#include "samplers/interleaving.h"

#include <algorithm>
#include <set>

namespace dlfeed::samplers {
namespace {

/// 2^64 divided by the golden ratio, whose multiples are spread more evenly than those of any other number.
constexpr std::uint64_t kGoldenFraction = 0x9E3779B97F4A7C15;
constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;

std::uint64_t times_fraction(std::uint64_t number, std::uint64_t fraction) {
  return static_cast<std::uint64_t>(__uint128_t{number} * fraction >> 64);
}

}  // namespace

// It is Huffman's tree, in which the heaviest sources pass the fewest roundings.
Interleaving::Interleaving(std::span<const double> weights, Rng rng) : sources_(weights.size()) {
  std::set<std::pair<double, std::size_t>> trees;
  const double heaviest = std::ranges::max(weights);
  for (std::size_t source = 0; source < sources_; ++source) {
    if (weights[source] > 0) trees.emplace(weights[source] / heaviest, source);
  }
  while (trees.size() > 1) {
    const auto [light, lighter] = trees.extract(trees.begin()).value();
    const auto [heavy, heavier] = trees.extract(trees.begin()).value();
    const auto share = static_cast<std::uint64_t>(light == 0 ? 0 : light / (light + heavy) * 0x1p64);
    // The dither goes up and down in one turn of its phase, and must change by less than the share in one draw.
    const std::uint64_t slope = (kGoldenFraction * trees.size() + kGoldenFraction) | kHalf;
    trees.emplace(light + heavy, sources_ + nodes_.size());
    nodes_.push_back({share, times_fraction(share, slope) / 2, rng.next(), lighter, heavier});
  }
  root_ = trees.begin()->second;
}

std::uint64_t Interleaving::Node::lighter_among(std::uint64_t draws) const {
  const std::uint64_t turn = phase + draws * pace;
  const std::uint64_t dither = 2 * (turn < kHalf ? turn : ~turn);
  return static_cast<std::uint64_t>((__uint128_t{draws} * share + dither) >> 64);
}

Interleaving::Draw Interleaving::operator[](std::uint64_t place) const {
  Draw draw = {root_, place};
  while (draw.source >= sources_) {
    const Node& node = nodes_[draw.source - sources_];
    const std::uint64_t before = node.lighter_among(draw.number);
    draw = node.lighter_among(draw.number + 1) != before ? Draw{node.lighter, before} : Draw{node.heavier, draw.number - before};
  }
  return draw;
}

}  // namespace dlfeed::samplers
