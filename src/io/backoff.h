#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "core/clock.h"
#include "dlfeed/error.h"

namespace dlfeed::io {

/// A transient error has outlasted all retries.
class RetriesExhausted : public IoError {
 public:
  using IoError::IoError;
};

/// How long a failing call is retried: DLFEED_RETRY_SECONDS, or 30 s.
Seconds retry_time();

/// The pauses between the attempts of one call. They about double, and are jittered, so that calls which have failed
/// together do not come back together.
class Backoff {
 public:
  explicit Backoff(Seconds patience) : patience_(patience) {}

  /// Call it after each failure. Empty once the patience has run out, which counts from the first failure.
  std::optional<Seconds> next_pause();
  int failures() const { return failures_; }
  /// `latest` is the last failure's message.
  RetriesExhausted give_up(std::string_view latest, int code) const;

 private:
  Seconds patience_;
  detail::TimePoint first_failure_;
  Seconds waited_{};
  int failures_ = 0;
};

}  // namespace dlfeed::io
