#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "core/clock.h"
#include "tests/support/files.h"

/// A clock on which only `sleep_for` takes time. It stands still while any thread of the process can run, and then
/// jumps to the end of the earliest sleep. So real threads show the same timings however busy the machine is.
class SimulatedClock final : public dlfeed::detail::Clock {
 public:
  using TimePoint = dlfeed::detail::TimePoint;

  SimulatedClock() : ticker_([this] { tick_until_stopped(); }) {}
  /// Waits for threads that are still asleep.
  ~SimulatedClock() {
    is_stopping_ = true;
    ticker_.join();
    note_use();
  }
  SimulatedClock(const SimulatedClock&) = delete;
  SimulatedClock& operator=(const SimulatedClock&) = delete;

  TimePoint now() const override {
    const TimePoint time = now_;
    note_use();
    return time;
  }

  void sleep_for(std::chrono::duration<double> length) const override {
    if (length.count() <= 0) return;
    ++sleeps_of_thread();
    std::condition_variable woken;
    std::unique_lock lock(mutex_);
    const TimePoint end = now() + std::chrono::ceil<TimePoint::duration>(length);
    sleepers_.emplace(end, &woken);
    woken.wait(lock, [&] { return now() >= end; });
    lock.unlock();
    note_use();
  }

  long times_blocked() const override {
    note_use();
    return sleeps_of_thread();
  }

  std::chrono::nanoseconds cpu_time() const override {
    note_use();
    return {};
  }

 private:
  /// On a busy machine a loader may detach a thread that sleeps here. The destructor waits for that thread, and this
  /// shows ThreadSanitizer that its calls came first.
  void note_use() const { ++uses_; }

  static long& sleeps_of_thread() {
    thread_local long sleeps = 0;
    return sleeps;
  }

  static long times_all_threads_blocked() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
  }

  static bool is_any_other_thread_running() {
    const std::string own_id = std::to_string(gettid());
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      if (thread.path().filename() != own_id && read_file(thread.path() / "stat").find(") S ") == std::string::npos)
        return true;
    }
    return false;
  }

  /// One scan is not enough: a thread may wake one that has been scanned, and block before its own turn.
  static bool are_all_other_threads_blocked() {
    const long blocked_before = times_all_threads_blocked();
    for (int scan = 0; scan < 2; ++scan) {
      if (is_any_other_thread_running()) return false;
    }
    return times_all_threads_blocked() == blocked_before;
  }

  /// Returns false if no thread is asleep.
  bool wake_earliest_sleepers() {
    const std::lock_guard lock(mutex_);
    if (sleepers_.empty()) return false;
    now_ = sleepers_.begin()->first;
    for (; !sleepers_.empty() && sleepers_.begin()->first == now(); sleepers_.erase(sleepers_.begin()))
      sleepers_.begin()->second->notify_one();
    return true;
  }

  void tick_until_stopped() {
    while (true) {
      const bool is_stopping = is_stopping_;
      if (are_all_other_threads_blocked() && !wake_earliest_sleepers() && is_stopping) return;
      std::this_thread::sleep_for(std::chrono::microseconds(10));
    }
  }

  std::atomic<TimePoint> now_ = TimePoint(std::chrono::hours(1));
  std::atomic<bool> is_stopping_ = false;
  mutable std::atomic<unsigned> uses_ = 0;
  mutable std::mutex mutex_;  // Guards `sleepers_`, and changes of `now_`.
  mutable std::multimap<TimePoint, std::condition_variable*> sleepers_;
  std::thread ticker_;
};
