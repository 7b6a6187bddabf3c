#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace dlfeed {

/// The CPUs that the job has on this machine: the least of the machine's, and its control groups' sets and quotas.
/// `root` stands in for "/".
std::size_t job_cpus(const std::filesystem::path& root = "/");

/// The lesser of this thread's affinity and the job's CPUs over `local_ranks`, and at least 1. A launcher that binds
/// ranks has already divided, so the affinity is not divided again.
std::size_t share_of_cpus(std::uint64_t local_ranks);

}  // namespace dlfeed
