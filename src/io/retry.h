#pragma once

#include <cerrno>
#include <chrono>
#include <string>
#include <string_view>

#include "dlfeed/error.h"

namespace dlfeed::io {

/// A call of the system has failed.
class SystemFault : public IoError {
 public:
  /// `what` is such as "Cannot open a.lmdb".
  SystemFault(const std::string& what, int code);
};

/// A fault of the kind that a network may get over has outlasted all retries.
class LastingFault : public IoError {
 public:
  using IoError::IoError;
};

/// Whether the code says that a path leads to nothing, and not that the system could not tell.
inline bool means_absent(int code) {
  return code == ENOENT || code == ENOTDIR || code == ELOOP || code == ENAMETOOLONG;
}

/// Waits between attempts, for longer each time, and for 30 s or DLFEED_RETRY_SECONDS in all.
class BackOff {
 public:
  /// Throws, unless the fault is of a kind that a network may get over, and there is time left.
  void wait_after(const SystemFault& fault);

 private:
  int attempts_ = 0;
  std::chrono::steady_clock::time_point start_;
};

/// While it lives, this thread's first fault is its last: for reads that another will repeat, or that are not needed.
class NoRetries {
 public:
  NoRetries();
  ~NoRetries();
  NoRetries(const NoRetries&) = delete;
  NoRetries& operator=(const NoRetries&) = delete;
};

/// Calls `attempt(is_retry)` until it throws no SystemFault.
template <typename Attempt>
auto with_retries(const Attempt& attempt) {
  BackOff back_off;
  for (bool is_retry = false;; is_retry = true) {
    try {
      return attempt(is_retry);
    } catch (const SystemFault& fault) {
      back_off.wait_after(fault);
    }
  }
}

}  // namespace dlfeed::io
