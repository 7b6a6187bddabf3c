#pragma once

#include <array>
#include <filesystem>

#include "core/bytes.h"
#include "dlfeed/file_system.h"
#include "io/url.h"

/// The parts of this folder fit together so: `open` wraps a store, such as the local file system or one of `remote/`,
/// in one that buffers small reads if it is remote, then in one that retries, then in one that caches, and last in one
/// that answers from the source's index. A format reads through `RandomAccessFile::read` or `WholeFile::read`, which
/// look among the `PlannedReads` of the read-ahead before they ask the store.

namespace dlfeed::detail {

/// Files that a thread has read, and must still check for changes. One check serves many reads; for small samples, a
/// check after each would add a fifth to their time.
class UncheckedFiles {
 public:
  /// Returns false if the list cannot take the file, which the caller must then check at once.
  bool add(const RandomAccessFile& file);
  /// Throws IoError if a listed file has changed. Otherwise it empties the list.
  void check(const IoContext& io);

 private:
  /// A sample may come from several files. The null entries are last.
  std::array<FilePtr, 4> files_;
};

}  // namespace dlfeed::detail

namespace dlfeed::io {

/// The local file system, with retries.
const FileSystemPtr& local_files();

/// Makes the checks for changes that the context has put off. Call it before sharing bytes with other threads.
inline void check_files(const IoContext& io) {
  if (io.unchecked != nullptr) io.unchecked->check(io);
}

/// Reads a whole file from its store, and checks its size and version. `allocate` may be called more than once.
Bytes fetch(const WholeFile& file, const FileSystem::Allocate& allocate, const IoContext& io);

/// Remembers the version that a read of the file has given. Throws if the file has been rewritten since an earlier one.
void note_version(const WholeFile& file, std::uint64_t version);

/// Whether a result of `FileInfo::version` comes from a file that has a tag.
inline bool has_tag(std::uint64_t version) { return (version & 2) != 0; }

[[noreturn]] void fail_on_change(const std::string& path);

/// The path that means the same file after a change of the working folder.
inline std::filesystem::path absolute_in(const FileSystem& file_system, const std::filesystem::path& path) {
  return file_system.traits().is_local && !is_url(path.native()) ? std::filesystem::absolute(path) : path;
}

/// For guesses, where a path that cannot be examined may count as missing.
FileType type_or_missing(const FileSystem& file_system, const std::string& path);
/// For guesses, where a folder that cannot be listed may count as empty.
void list_if_possible(const FileSystem& file_system, const std::string& folder, const FileSystem::VisitEntry& visit);

}  // namespace dlfeed::io
