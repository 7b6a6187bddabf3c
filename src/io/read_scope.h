#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "core/bytes.h"
#include "io/extent.h"

namespace dlfeed::io {

class PosixFile;

/// Bytes that were read ahead. They are followed by 64 that may be read, as a Scratch's are.
struct PrefetchedBytes {
  /// The `identity` of a File or a FileSet.
  const void* owner = nullptr;
  /// An offset in the one, or a file's number in the other.
  std::uint64_t place = 0;
  Bytes bytes{};
};

/// Of datasets that have a cache.
struct CacheCounts {
  std::uint64_t hit_bytes = 0;
  std::uint64_t missed_bytes = 0;
};

/// While it lives, this thread's reads look among its pieces first, and leave it to the scope to check that their
/// files have not changed. For small samples, a check for each would add a fifth.
class ReadScope {
 public:
  ReadScope() : outer_(std::exchange(current_, this)) {}
  ~ReadScope() { current_ = outer_; }
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;

  /// In the order of their owners and places. They must live as long as what is read from them.
  void offer(std::span<const PrefetchedBytes> pieces) { pieces_ = pieces; }
  const CacheCounts& cache_counts() const { return counts_; }

  /// Throws IoError if a file that this thread has read has changed. It must be called before those bytes are shown to
  /// another thread.
  static void confirm();

  /// The piece that starts last at or before `place`.
  static const PrefetchedBytes* find(const void* owner, std::uint64_t place);
  static void note_read(const std::shared_ptr<const PosixFile>& file);
  static void count(const CacheCounts& more);

 private:
  static inline thread_local ReadScope* current_ = nullptr;
  ReadScope* outer_;
  std::span<const PrefetchedBytes> pieces_;
  /// A sample may come from several files. The null ones are last.
  std::array<std::shared_ptr<const PosixFile>, 4> unconfirmed_;
  CacheCounts counts_;
};

}  // namespace dlfeed::io
