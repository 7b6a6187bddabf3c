#pragma once

#include <cstdint>

namespace dlfeed {

struct Progress {
  std::uint64_t done = 0;
  /// 0 where it is not known.
  std::uint64_t total = 0;
};

}  // namespace dlfeed
