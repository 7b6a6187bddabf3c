#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dlfeed {

/// The folders of the control groups, of both versions, whose limits hold for the whole job that this process is in.
/// `root` stands in for "/".
std::vector<std::filesystem::path> control_groups_of_job(const std::filesystem::path& root);

/// The first line of a file in /sys or /proc. Empty if the file is missing.
std::string first_line(const std::filesystem::path& path);

}  // namespace dlfeed
