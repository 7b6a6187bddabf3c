#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/bytes.h"
#include "dlfeed/scratch.h"
#include "io/extent.h"

namespace dlfeed::io {

class Cache;
class CachedFile;
class PosixFile;

/// A regular file, read by position and never mapped, so that a failure is an IoError and not a signal. It gives the
/// bytes that the file had at opening, or an error. Copies share one open file. Safe from many threads, and after a
/// fork.
///
/// A read looks first among the bytes that were read ahead for this thread (`ReadScope`), then in the local cache
/// (`CachedFile`), and last in the file itself (`PosixFile`), which retries transient errors.
class File {
 public:
  explicit File(const std::filesystem::path& path, std::shared_ptr<const Cache> cache = nullptr);
  /// Opens another file, which uses the same cache.
  File open_sibling(const std::filesystem::path& path) const { return File(path, cache_); }

  const std::string& path() const;
  std::uint64_t size() const { return size_; }
  /// The modification time at opening, in nanoseconds since 1970.
  std::int64_t time_written() const;
  const void* identity() const { return posix_file_.get(); }

  /// Fills all of `into`.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Returns the bytes, in `scratch` or in a buffer of this thread's ReadScope.
  Bytes read(Extent extent, Scratch& scratch) const;
  std::string read_text(Extent extent) const;

  /// Hints that the extent will soon be read, so that a scan can wait for many at once. It may lie outside the file.
  void prefetch(Extent extent) const;
  /// Turns the kernel's read-ahead off, for a caller that does its own.
  void disable_kernel_read_ahead() const;

 private:
  /// The extent's bytes if they have been read ahead for this thread. Otherwise empty.
  Bytes prefetched(Extent extent) const;

  std::shared_ptr<const Cache> cache_;
  std::shared_ptr<const PosixFile> posix_file_;
  std::shared_ptr<const CachedFile> cached_file_;
  std::uint64_t size_;
};

}  // namespace dlfeed::io
