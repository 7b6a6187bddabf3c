#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/threads.h"
#include "loader/worker.h"

namespace dlfeed::detail {

/// How long closing a loader waits for a thread that is blocked in a read.
inline constexpr std::chrono::milliseconds kStorageGracePeriod{500};

/// The workers' threads. They run until their queue is stopped. Safe from any thread.
class WorkerPool {
 public:
  /// Adds threads until there are `size`. It does nothing after `join_or_detach`.
  void start(std::size_t size, const WorkerContext& context);

  /// Joins the threads once their queue is stopped, or detaches those that are still busy, as `Loader::close`
  /// describes.
  void join_or_detach(std::optional<Seconds> patience);

  /// What each worker is doing, one line each, for the message of a timeout.
  std::string describe() const;

 private:
  struct Member {
    std::shared_ptr<Worker> worker;
    DetachableThread thread;
  };

  mutable std::mutex mutex_;  // Guards these two, and is not held while waiting.
  std::vector<Member> members_;
  bool is_closed_ = false;
};

}  // namespace dlfeed::detail
