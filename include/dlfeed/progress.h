#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace dlfeed {

struct Progress {
  std::uint64_t done = 0;
  /// 0 if the total is not known.
  std::uint64_t total = 0;
};

}  // namespace dlfeed

#pragma GCC visibility pop
