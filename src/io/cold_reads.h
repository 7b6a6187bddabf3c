#pragma once

#include <fcntl.h>

#include <utility>

#include "core/bytes.h"
#include "io/extent.h"

namespace dlfeed::io {

/// While one that `is_on` lives, each read of this thread first drops its pages from the page cache. It is for
/// measuring.
class ColdReads {
 public:
  explicit ColdReads(bool is_on) : was_on_(std::exchange(is_on_, is_on)) {}
  ~ColdReads() { is_on_ = was_on_; }
  ColdReads(const ColdReads&) = delete;
  ColdReads& operator=(const ColdReads&) = delete;

  static bool are_on() { return is_on_; }

  /// The kernel drops only whole pages. An extent of size 0 is all of the file.
  static void forget(int descriptor, Extent extent) {
    constexpr std::uint64_t kPage = 4096;
    const std::uint64_t start = extent.offset / kPage * kPage;
    posix_fadvise(descriptor, static_cast<off_t>(start), static_cast<off_t>(round_up(extent.end(), kPage) - start),
                  POSIX_FADV_DONTNEED);
  }

 private:
  static inline thread_local bool is_on_ = false;
  bool was_on_;
};

}  // namespace dlfeed::io
