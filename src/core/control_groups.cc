#include "core/control_groups.h"

#include <fstream>

#include "core/text.h"

namespace dlfeed {

std::vector<std::filesystem::path> control_groups_of_job(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> groups;
  std::ifstream list(root / "proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {
    const std::vector<std::string_view> parts = split(line, ":");  // number:controllers:path
    if (parts.size() < 3) continue;
    // A limit may stand on any level. In a container the lower levels do not exist, and the top is its own.
    groups.push_back(root / "sys/fs/cgroup" / parts[1]);
    for (const std::filesystem::path& level : std::filesystem::path(parts[2]).relative_path()) {
      // Slurm may bind each task with a group of its own, which is the rank's share and not the job's.
      if (level.string().starts_with("task_")) break;
      groups.push_back(groups.back() / level);
    }
  }
  return groups;
}

std::string first_line(const std::filesystem::path& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

}  // namespace dlfeed
