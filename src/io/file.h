#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/bytes.h"
#include "dlfeed/scratch.h"
#include "io/extent.h"

namespace dlfeed::io {

class Cache;
class Mirror;
class Original;

/// A regular file, read by position and never mapped, so that a fault is an IoError and not a signal. It gives the
/// bytes that the file had at opening, or an error. They come from what was read ahead for this thread, from the cache,
/// or from the file itself. Any number may exist, and copies share all. Safe from many threads, and after a fork.
class File {
 public:
  explicit File(const std::filesystem::path& path, std::shared_ptr<const Cache> cache = nullptr);
  /// Another file, with the same cache.
  File fellow(const std::filesystem::path& path) const { return File(path, cache_); }

  const std::string& path() const;
  std::uint64_t size() const { return size_; }
  /// In nanoseconds since 1970, as it was at opening.
  std::int64_t time_written() const;
  const void* identity() const { return original_.get(); }

  /// Fills all of `into`.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// The bytes may also lie in a piece of this thread's ReadScope.
  Bytes read(Extent extent, Scratch& scratch) const;
  std::string read_text(Extent extent) const;

  /// Says that this will soon be read, so that a scan waits for many places at once. It may lie outside the file.
  void expect(Extent extent) const;
  /// Says that from now on the caller does the reading ahead, and the kernel need not.
  void stop_guessing() const;

 private:
  /// Empty unless it was read ahead.
  Bytes at_hand(Extent extent) const;

  std::shared_ptr<const Cache> cache_;
  std::shared_ptr<const Original> original_;
  std::shared_ptr<const Mirror> mirror_;
  std::uint64_t size_;
};

}  // namespace dlfeed::io
