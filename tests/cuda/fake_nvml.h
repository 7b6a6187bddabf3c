#pragma once

#include <atomic>

/// A double of NVML, with four GPUs. GPU n has n + 1 GB in use, and is in turn 20% and 80% busy. Each digit of
/// its UUID is n. There is also a MIG instance, which counts as n = 4.
namespace fake_nvml {

extern std::atomic<unsigned> answers;

}  // namespace fake_nvml
