#pragma once

#include <cstdint>

namespace dlfeed {

struct Progress {
  std::uint64_t done = 0;
  /// 0 if the total is not known.
  std::uint64_t total = 0;
};

}  // namespace dlfeed
