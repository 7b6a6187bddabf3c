#pragma once

#include <cstdint>
#include <span>

#include "core/bytes.h"
#include "io/descriptor.h"

/// The system's calls on the user's files. They go on after a signal and a short read, and throw SystemError.
namespace dlfeed::io {

/// Tells whether a file is still the same. Inode numbers are left out, because mounts make them up anew.
struct Version {
  std::uint64_t size = 0;
  /// Nanoseconds since 1970: of the last write, and of that or any other change, such as of the name.
  std::int64_t written = 0;
  std::int64_t changed = 0;

  bool has_content_of(const Version& other) const { return size == other.size && written == other.written; }
  /// Where times are whole seconds, a file that has just been written can be written again with no sign of it.
  bool is_settled() const;
  std::uint64_t stamp() const;
};

Version version_of(const char* path);
Version version_of(int descriptor, const char* path);
/// Not from what the kernel remembers. After a read that a broken connection has ended, FUSE takes the file for
/// shorter.
Version fresh_version_of(int descriptor, const char* path);
/// For a file that seems to differ from `before`. Throws IoError if it really has changed, and otherwise SystemError,
/// so that the read is retried.
[[noreturn]] void fail_as_changed_or_retry(int descriptor, const char* path, const Version& before);

/// Throws IoError for anything but a regular file.
Descriptor open_regular(const char* path, Version& version);

/// False if the file ends before `into` is full.
bool read_all(int descriptor, const char* path, std::uint64_t offset, std::span<std::byte> into);

[[noreturn]] void fail_on_change(const char* path);

}  // namespace dlfeed::io
