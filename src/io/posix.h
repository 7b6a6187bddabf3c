#pragma once

#include <span>
#include <string>

#include "dlfeed/file_system.h"
#include "io/descriptor.h"

/// The system calls behind the local file system. They resume after a signal or a short read, and throw StorageError.

namespace dlfeed::io {

FileInfo info_of(const std::string& path);
/// With `is_fresh`, it asks the store and not the kernel's cache. After a broken connection has cut a read short, FUSE
/// takes the file for shorter than it is.
FileInfo info_of(int descriptor, const std::string& path, bool is_fresh = false);

inline bool has_same_content(const FileInfo& a, const FileInfo& b) {
  return a.size == b.size && a.modified == b.modified;
}

/// For a file that seems to differ from `before`. Throws IoError if it really has changed, and otherwise StorageError,
/// so that the read is retried.
[[noreturn]] void fail_as_changed_or_retry(int descriptor, const std::string& path, const FileInfo& before);

/// Sets `info`. Throws IoError for anything but a regular file.
Descriptor open_regular(const std::string& path, FileInfo& info);

/// Returns false if the file ends before `into` is full.
bool read_all(int descriptor, const std::string& path, std::uint64_t offset, std::span<std::byte> into);

/// Drops the extent's pages from the page cache. An extent of size 0 is all of the file.
void drop_pages(int descriptor, Extent extent);

}  // namespace dlfeed::io
