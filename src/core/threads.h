#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace dlfeed {

/// Threads that wait for something outside the process, and may never come back. Each must share in owning all that it
/// touches. It serves one thread at a time.
class LooseThreads {
 public:
  LooseThreads() = default;
  ~LooseThreads() { dismiss({}); }
  LooseThreads(LooseThreads&&) = default;
  LooseThreads& operator=(LooseThreads&&) = delete;

  /// False if the system has no more threads to give. `work` must not throw.
  bool start(const char* name, std::function<void()> work);
  std::size_t size() const { return threads_.size(); }

  /// Joins those that end by `deadline`, and leaves the others behind.
  void dismiss(std::chrono::steady_clock::time_point deadline);

 private:
  std::vector<std::pair<std::thread, std::future<void>>> threads_;
};

/// Calls `work` for 0 to `count` - 1 on up to `threads` threads, for work that mostly waits for storage. Meanwhile this
/// thread calls `poll` 20 times a second. If that throws, calls that are under way are left behind, so `work` must own
/// what it touches. Of the exceptions of `work`, that of the lowest number is thrown.
void for_each_waiting(std::size_t count, std::size_t threads, std::function<void(std::size_t)> work,
                      const std::function<void()>& poll);

}  // namespace dlfeed
