#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samplers/epoch_tracker.h"

namespace dlfeed::detail {

/// A loader's checkpoint. `docs/reference/samplers.md` describes its JSON.
struct State {
  /// The dataset and the sampler that the state belongs to.
  std::uint64_t samples = 0;
  std::uint64_t fingerprint = 0;
  std::string sampler{};

  samplers::EpochTracker::Checkpoint checkpoint{};
  /// The rank whose indices `position.delivered` is the checksum of.
  std::uint64_t rank = 0;
};

std::string to_json(const State& state);

/// Throws ArgumentError for anything but a state of a version that we know.
State parse_state(std::string_view text);

}  // namespace dlfeed::detail
