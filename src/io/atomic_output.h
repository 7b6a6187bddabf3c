#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "io/descriptor.h"

namespace dlfeed::io {

/// Makes a file or a folder appear whole or not at all. The content is written to a hidden folder beside the
/// destination, and then renamed. What a killed process leaves there is removed by the next AtomicOutput for the same
/// destination.
class AtomicOutput {
 public:
  /// Lists the names in the old destination that must move to the new one. It throws if that must not be replaced.
  using FilesToKeep = std::function<std::vector<std::filesystem::path>(const std::filesystem::path& old)>;

  /// `destination` is absolute, and has no slash at its end.
  explicit AtomicOutput(std::filesystem::path destination);
  /// Without a `publish`, it also removes the folders that it has made on the way to the destination.
  ~AtomicOutput();
  AtomicOutput(const AtomicOutput&) = delete;
  AtomicOutput& operator=(const AtomicOutput&) = delete;

  /// Where to make the file, or the folder of files. It does not exist yet.
  std::filesystem::path temporary_path() const { return folder_ / destination_.filename(); }

  /// For a file that is needed only while the new content is made.
  std::filesystem::path spare() const { return folder_ / "spare"; }

  /// Flushes the new content to the disk, moves it to the destination, and returns its size in bytes. If it cannot be
  /// moved there it is kept, and the error says where.
  std::uint64_t publish(bool overwrite, const FilesToKeep& files_to_keep);

 private:
  std::filesystem::path move_into_place(bool replaces);
  std::filesystem::path keep_finished();
  std::filesystem::path visible_name(std::string_view kind) const;
  void protect(bool is_protected);

  std::filesystem::path destination_;
  std::filesystem::path folder_;
  /// The folders that were created on the way to the destination, innermost first.
  std::vector<std::filesystem::path> parents_made_;
  Descriptor lock_;  // Held on `folder_` for as long as its maker lives.
  pid_t maker_;
  bool is_protected_ = false;
};

/// Whether the path itself is a symbolic link. Publishing replaces the link, and leaves its target alone.
inline bool is_link(const std::filesystem::path& path) { return std::filesystem::is_symlink(path); }

/// Whether it is the name of an AtomicOutput's hidden folder.
bool is_atomic_output_name(std::string_view name);

}  // namespace dlfeed::io
