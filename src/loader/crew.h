#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/threads.h"
#include "loader/worker.h"

namespace dlfeed::detail {

/// How long stopping waits for a thread that is in a read.
inline constexpr std::chrono::milliseconds kPatienceWithStorage{500};

/// The workers' threads. They run until their queue is stopped. Safe from any thread.
class Crew {
 public:
  /// Adds threads until there are `size`. It does nothing after `dismiss`.
  void start(std::size_t size, const Workplace& place);

  /// Joins the threads of a stopped queue, or leaves them behind as `Loader::close` says.
  void dismiss(std::optional<Seconds> patience);

  /// A line for each worker.
  std::string describe() const;

 private:
  struct Member {
    std::shared_ptr<Worker> worker;
    LooseThread thread;
  };

  mutable std::mutex mutex_;  // Guards these two, and is not held while waiting.
  std::vector<Member> members_;
  bool dismissed_ = false;
};

}  // namespace dlfeed::detail
