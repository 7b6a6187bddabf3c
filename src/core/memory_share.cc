#include "core/memory_share.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/control_groups.h"
#include "core/environment.h"
#include "core/fail.h"
#include "core/ranks.h"

namespace dlfeed {
namespace {

std::atomic<std::uint64_t> table_bytes = 0;

}  // namespace

std::uint64_t job_memory(const std::filesystem::path& root) {
  auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const std::filesystem::path& group : control_groups_of_job(root)) {
    // "max" means no limit.
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"})
      bytes = std::min(bytes, parse_number(first_line(group / file)).value_or(bytes));
  }
  return bytes;
}

std::uint64_t share_of_memory() {
  if (const std::optional<std::uint64_t> given = megabytes_in("DLFEED_MEMORY_MB")) return *given;
  return job_memory() / local_ranks().size;
}

std::optional<std::uint64_t> megabytes_in(const char* variable) {
  const std::optional<std::string_view> text = environment_variable(variable);
  if (!text) return std::nullopt;
  const std::optional<std::uint64_t> megabytes = parse_number(*text);
  if (!megabytes || *megabytes >> 40 != 0) fail<ArgumentError>("{} must be a whole number, not '{}'.", variable, *text);
  return *megabytes << 20;
}

std::uint64_t room_for_tables() { return table_bytes.load(std::memory_order_relaxed); }

void fit_tables_to_memory() { table_bytes = share_of_memory() / 32; }

}  // namespace dlfeed
