#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <memory>

namespace dlfeed {

/// Differs between a process and its forked child. It is cheaper than `getpid`.
inline std::uint64_t forks_so_far() {
  static std::atomic<std::uint64_t> forks = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

/// A T that is made at first use, and made anew in a forked child. The parent's is left alone there, because a thread
/// that did not come along may hold its locks.
template <typename T>
class PerProcess {
 public:
  PerProcess() = default;
  ~PerProcess() {
    const Owned* owned = owned_.load();
    if (owned != nullptr && owned->forks == forks_so_far()) delete owned;
  }
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;

  T& get() const {
    Owned* owned = owned_.load(std::memory_order_acquire);
    if (owned != nullptr && owned->forks == forks_so_far()) return owned->value;
    auto fresh = std::make_unique<Owned>();
    return owned_.compare_exchange_strong(owned, fresh.get()) ? fresh.release()->value : owned->value;
  }

 private:
  struct Owned {
    std::uint64_t forks = forks_so_far();
    T value;
  };

  mutable std::atomic<Owned*> owned_ = nullptr;
};

/// The process's one T. It is never destroyed, because a thread that is stuck in a read may use it during exit.
template <typename T>
T& process_wide() {
  static const auto* const instance = new PerProcess<T>;
  return instance->get();
}

}  // namespace dlfeed
