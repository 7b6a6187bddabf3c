#pragma once

#include <cstdint>

namespace dlfeed {

/// This process's place in a job of several.
struct Ranks {
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  /// Among the processes on this machine.
  std::uint64_t local_rank = 0;
  std::uint64_t local_size = 1;
};

/// From the variables of torchrun, else Open MPI, else Slurm, and never from two of them. Throws ArgumentError where
/// they are half set or contradict each other.
Ranks ranks_from_environment();

}  // namespace dlfeed
