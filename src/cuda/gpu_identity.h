#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dlfeed::cuda {

/// Which GPU this rank trains on, in terms that NVML can look up. NVML numbers GPUs in an order of its own.
struct GpuIdentity {
  /// Call it on the trainer's thread. It never loads or initialises CUDA, and never throws.
  static GpuIdentity of_this_thread();

  /// If the program has initialised CUDA: the UUID of the thread's current device, or else of the local rank's. It is
  /// as NVML writes it, less the "GPU-" or "MIG-".
  std::string uuid{};
  /// If CUDA is not initialised: the entry of CUDA_VISIBLE_DEVICES at the local rank, which is a number or the start of
  /// a UUID.
  std::optional<std::string> visible_name{};
  std::uint64_t local_rank = 0;
};

}  // namespace dlfeed::cuda
