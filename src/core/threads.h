#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace dlfeed {

/// A thread that may block for ever, as on a hung mount, and so can be detached. It must hold shared ownership of all
/// that it touches.
class DetachableThread {
 public:
  /// Throws std::system_error if the system has no more threads to give. `work` must not throw.
  DetachableThread(const char* name, std::function<void()> work);
  /// Joins the thread if it has ended, and otherwise detaches it.
  ~DetachableThread();
  DetachableThread(DetachableThread&&) = default;
  DetachableThread& operator=(DetachableThread&&) = delete;

  /// Waits until the deadline, and returns whether the thread has ended.
  bool wait_until(std::chrono::steady_clock::time_point deadline) const {
    return ended_.wait_until(deadline) == std::future_status::ready;
  }
  bool is_this_thread() const { return thread_.get_id() == std::this_thread::get_id(); }

 private:
  std::future<void> ended_;
  std::thread thread_;
};

/// A group of DetachableThreads. Only one thread at a time may call it.
class DetachableThreads {
 public:
  /// False if the system has no more threads to give.
  bool start(const char* name, std::function<void()> work);
  std::size_t size() const { return threads_.size(); }

  /// Joins the threads that end by `deadline`, and detaches the others.
  void join_or_detach(std::chrono::steady_clock::time_point deadline);

 private:
  std::vector<DetachableThread> threads_;
};

/// Calls `work` for 0 to `count` - 1 on up to `threads` threads, for work that mostly waits for storage. Meanwhile this
/// thread calls `poll` 20 times a second. If that throws, calls that are under way are left behind, so `work` must own
/// what it touches. Of the exceptions of `work`, that of the lowest number is thrown.
void for_each_waiting(std::size_t count, std::size_t threads, std::function<void(std::size_t)> work,
                      const std::function<void()>& poll);

}  // namespace dlfeed
