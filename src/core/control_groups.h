#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dlfeed {

/// The folders of the control groups, of both versions, whose limits hold for the whole job that this process is in.
/// `root` stands in for "/".
std::vector<std::filesystem::path> control_groups_of_job(const std::filesystem::path& root);

/// Of a file in /sys or /proc. Empty where it is missing.
std::string first_line(const std::filesystem::path& path);

}  // namespace dlfeed
