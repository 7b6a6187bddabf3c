#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace dlfeed {

/// The bytes that the job has on this machine: the least of the machine's, and its control groups' limits. `root`
/// stands in for "/".
std::uint64_t job_memory(const std::filesystem::path& root = "/");

/// This rank's bytes: those of DLFEED_MEMORY_MB, or else the job's over the local ranks.
std::uint64_t share_of_memory();

/// What each kind of table that stays in memory may take, if that is more than its fixed allowance: a 32nd of this
/// rank's memory, as `fit_tables_to_memory` last found it. That may ask a framework for the ranks, so it is for the
/// thread that opens a dataset.
std::uint64_t room_for_tables();
void fit_tables_to_memory();

/// The bytes in an environment variable that counts MiB. Throws ArgumentError if it is set to anything else.
std::optional<std::uint64_t> megabytes_in(const char* variable);

}  // namespace dlfeed
