#pragma once

#include <mutex>

#include "core/clock.h"
#include "core/per_process.h"
#include "dlfeed/remote.h"

namespace dlfeed::io {

/// The credentials of a store, which it fetches at first use and renews before they expire. No message of it holds any
/// part of them. Safe from many threads.
class CredentialCache {
 public:
  explicit CredentialCache(const StorageOptions& options) : provider_(options.credentials), profile_(options.profile) {}

  AwsCredentials get() const;
  /// The store has rejected a request that was signed at that time, so the next `get` asks again.
  void reject(detail::TimePoint signed_at) const;

 private:
  struct State {
    std::mutex mutex;  // Guards the other members, and is held while they are renewed.
    std::optional<AwsCredentials> credentials;
    detail::TimePoint fetched;
    std::chrono::system_clock::time_point renew_at;
  };

  AwsCredentials fetch() const;

  std::function<AwsCredentials()> provider_;
  std::string profile_;
  PerProcess<State> state_;
};

}  // namespace dlfeed::io
