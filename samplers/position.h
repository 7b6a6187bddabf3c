#pragma once

#include <cstdint>

namespace dlfeed::samplers {

/// All that a global order may depend on.
struct OrderKey {
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  /// The ranks and rows for which the order was laid out. A pass that is resumed with others keeps these.
  std::uint64_t world_size = 1;
  std::uint64_t batch_size = 1;

  friend bool operator==(const OrderKey&, const OrderKey&) = default;
};

/// Where an iteration starts, or has got to.
struct Position {
  OrderKey order_key{};
  std::uint64_t pass = 0;
  /// Places of this pass that all ranks together have delivered.
  std::uint64_t place = 0;
  /// The loader's seed, for the random draws of transforms.
  std::uint64_t seed = 0;
  /// For a user's sampler, a checksum of the indices that this rank has delivered, or 0 if that is unknown.
  std::uint64_t delivered = 0;

  /// The start of another pass, with the same seeds.
  Position at(std::uint64_t epoch, std::uint64_t new_pass) const {
    return {.order_key = {.seed = order_key.seed, .epoch = epoch}, .pass = new_pass, .seed = seed};
  }

  friend bool operator==(const Position&, const Position&) = default;
};

}  // namespace dlfeed::samplers
