#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samplers/calendar.h"

namespace dlfeed::detail {

/// A loader's checkpoint. `docs/distributed.md` describes its JSON.
struct State {
  /// These tell what it is for.
  std::uint64_t samples = 0;
  std::uint64_t fingerprint = 0;
  std::string sampler{};

  samplers::Calendar::Bookmark bookmark{};
  /// Whose indices `position.delivered` covers.
  std::uint64_t rank = 0;
};

std::string to_json(const State& state);

/// Throws ArgumentError for anything but a state of a version that we know.
State parse_state(std::string_view text);

}  // namespace dlfeed::detail
