#pragma once

#include <fcntl.h>

#include <atomic>

#include "core/bytes.h"
#include "io/extent.h"

namespace dlfeed::io {

/// While one lives, each read in this process first drops its pages from the page cache. It is for measuring.
class ColdReads {
 public:
  ColdReads() { ++count_; }
  ~ColdReads() { --count_; }
  ColdReads(const ColdReads&) = delete;
  ColdReads& operator=(const ColdReads&) = delete;

  static bool are_on() { return count_.load(std::memory_order_relaxed) != 0; }

  /// The kernel drops only whole pages. An extent of size 0 is all of the file.
  static void forget(int descriptor, Extent extent) {
    constexpr std::uint64_t kPage = 4096;
    const std::uint64_t start = extent.offset / kPage * kPage;
    posix_fadvise(descriptor, static_cast<off_t>(start), static_cast<off_t>(round_up(extent.end(), kPage) - start),
                  POSIX_FADV_DONTNEED);
  }

 private:
  static inline std::atomic<int> count_ = 0;
};

}  // namespace dlfeed::io
