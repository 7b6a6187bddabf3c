#include "core/cpus.h"

#include <sched.h>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/control_groups.h"
#include "core/text.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

/// Counts a list such as "0-3,8".
std::size_t cpus_in_list(const std::string& list) {
  std::size_t count = 0;
  for (const std::string_view range : split(list, ",")) {
    const std::size_t dash = range.find('-');
    const auto first = parse_number(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_number(range.substr(dash + 1));
    if (first && last && *last >= *first) count += *last - *first + 1;
  }
  return count == 0 ? kUnlimited : count;
}

std::size_t cpus_in_quota(std::string_view quota, std::string_view period) {
  const auto time = parse_number(quota);  // "max" and "-1" mean none.
  const auto span = parse_number(period);
  return time && span && *span != 0 ? divide_up(*time, *span) : kUnlimited;
}

/// Reads the files of both versions of control groups.
std::size_t cpus_of_group(const fs::path& group) {
  const std::string line = first_line(group / "cpu.max");
  const std::vector<std::string_view> max = split(line, " ");
  return std::min({max.size() == 2 ? cpus_in_quota(max[0], max[1]) : kUnlimited,
                   cpus_in_quota(first_line(group / "cpu.cfs_quota_us"), first_line(group / "cpu.cfs_period_us")),
                   cpus_in_list(first_line(group / "cpuset.cpus.effective")),
                   cpus_in_list(first_line(group / "cpuset.effective_cpus"))});
}

std::size_t cpus_in_affinity() {
  std::vector<cpu_set_t> mask(16);  // Room for 16,384 CPUs.
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) != 0) return 1;
  return static_cast<std::size_t>(CPU_COUNT_S(bytes, mask.data()));
}

}  // namespace

std::size_t job_cpus(const fs::path& root) {
  std::size_t cpus = cpus_in_list(first_line(root / "sys/devices/system/cpu/online"));
  for (const fs::path& group : control_groups_of_job(root)) cpus = std::min(cpus, cpus_of_group(group));
  return cpus;
}

std::size_t share_of_cpus(std::uint64_t local_ranks) {
  return std::max<std::size_t>(std::min(cpus_in_affinity(), job_cpus() / local_ranks), 1);
}

}  // namespace dlfeed
