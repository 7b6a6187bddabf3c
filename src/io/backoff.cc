#include "io/backoff.h"

#include <algorithm>

#include "core/environment.h"
#include "core/fail.h"
#include "dlfeed/random.h"

namespace dlfeed::io {

Seconds retry_time() {
  const std::string_view text = environment_variable("DLFEED_RETRY_SECONDS").value_or("30");
  const std::optional<double> seconds = parse_as<double>(text);
  if (!seconds || !(*seconds >= 0))
    fail<ArgumentError>("DLFEED_RETRY_SECONDS must be a number of seconds, not '{}'.", text);
  return Seconds(*seconds);
}

std::optional<Seconds> Backoff::next_pause() {
  constexpr Seconds kFirstPause{0.02};
  constexpr Seconds kLongestPause{2};
  const detail::TimePoint now = std::chrono::steady_clock::now();
  if (failures_++ == 0) first_failure_ = now;
  waited_ = now - first_failure_;
  if (waited_ >= patience_) return std::nullopt;
  const double jitter = Rng{static_cast<std::uint64_t>(now.time_since_epoch().count())}.uniform(0.5, 1.5);
  return std::min(jitter * std::clamp(waited_, kFirstPause, kLongestPause), patience_ - waited_);
}

RetriesExhausted Backoff::give_up(std::string_view latest, int code) const {
  return {fmt::format("{} It was tried {} time(s) in {:.1f} s; DLFEED_RETRY_SECONDS allows more.", latest, failures_,
                      waited_.count()),
          code};
}

}  // namespace dlfeed::io
