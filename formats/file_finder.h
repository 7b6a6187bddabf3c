#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include "dlfeed/file_system.h"

namespace dlfeed::formats {

/// Finds the files that a manifest lists. A folder that holds many of them is listed once, which on network storage is
/// far quicker than asking for each.
class FileFinder {
 public:
  FileFinder(const FileSystem& file_system, std::filesystem::path root)
      : file_system_(file_system), root_(std::move(root)) {}

  /// The path as it is on the disk, which may differ in its slashes or its encoding. Empty if there is no such file.
  std::optional<std::string> find(std::string_view listed);

  /// Lists these folders of a remote store all at once, ahead of the calls of `find`.
  void list_ahead(const std::set<std::string>& folders);
  /// With a slash at its end, or empty.
  static std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

 private:
  static constexpr std::size_t kAsksBeforeListing = 4;

  /// The hashes of their paths. Empty if the folder cannot be listed.
  std::optional<std::vector<std::uint64_t>> files_in(const std::string& folder) const;
  bool exists(const std::string& path);

  const FileSystem& file_system_;
  std::filesystem::path root_;
  std::unordered_map<std::string, std::size_t> times_asked_;
  /// The checksums of the paths in the folders that were listed.
  std::unordered_set<std::uint64_t> seen_;
  /// The folders that `list_ahead` could not list.
  std::set<std::string> unlisted_;
  std::size_t files_confirmed_ = 0;
};

}  // namespace dlfeed::formats
