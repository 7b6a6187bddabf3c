#pragma once

#include <cstdint>
#include <optional>

namespace dlfeed {

/// This process's place in a job of several.
struct Ranks {
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  /// The rank among the processes on this machine, and their number.
  std::uint64_t local_rank = 0;
  std::uint64_t local_size = 1;
};

/// Finds the ranks from a process group, else the variables of torchrun, DeepSpeed or Lightning, else Open MPI, else
/// MPICH, else Slurm. Empty for a lone process. Throws ArgumentError where the variables are half set or contradict
/// each other.
std::optional<Ranks> find_ranks();

inline Ranks current_ranks() { return find_ranks().value_or(Ranks{}); }

/// The ranks at a time when a framework may not have set up its job yet. It gives a lone process unless a launcher has
/// stated the rank, and never throws.
Ranks stated_ranks();

struct LocalRanks {
  std::uint64_t rank = 0;
  std::uint64_t size = 1;
};

/// The best guess at this process's place on its machine, for sharing out CPUs, memory and GPUs. It never throws.
LocalRanks local_ranks();

/// How to ask a framework for its process group's rank and size. Python sets it, once, for `torch.distributed`.
using ProcessGroup = std::optional<Ranks> (*)();
void set_process_group(ProcessGroup group);

}  // namespace dlfeed
