#pragma once

#include <cerrno>
#include <chrono>
#include <string>
#include <string_view>

#include "dlfeed/error.h"

namespace dlfeed::io {

/// A system call has failed. `with_retries` repeats it if the error may be transient.
class SystemError : public IoError {
 public:
  /// `what` is such as "Cannot open a.lmdb".
  SystemError(const std::string& what, int code);
};

/// A transient error has outlasted all retries.
class RetriesExhausted : public IoError {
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
  /// Sleeps before the next attempt. Throws if the error is not transient, or the time is up.
  void wait_after(const SystemError& fault);

 private:
  int attempts_ = 0;
  std::chrono::steady_clock::time_point start_;
};

/// Turns retries off for this thread while it lives: for reads that another thread will repeat, or that are optional.
class NoRetries {
 public:
  NoRetries();
  ~NoRetries();
  NoRetries(const NoRetries&) = delete;
  NoRetries& operator=(const NoRetries&) = delete;
};

/// Calls `attempt(is_retry)` until it throws no SystemError.
template <typename Attempt>
auto with_retries(const Attempt& attempt) {
  BackOff back_off;
  for (bool is_retry = false;; is_retry = true) {
    try {
      return attempt(is_retry);
    } catch (const SystemError& fault) {
      back_off.wait_after(fault);
    }
  }
}

}  // namespace dlfeed::io
