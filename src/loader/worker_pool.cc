#include "loader/worker_pool.h"

#include <array>

#include "core/fail.h"

namespace dlfeed::detail {
namespace {

using namespace std::chrono_literals;

// In the order of Activity::Stage.
constexpr std::array<std::string_view, 6> kDoing = {"is idle",
                                                    "is reading",
                                                    "is running the steps on",
                                                    "is running the map on",
                                                    "is decoding or copying",
                                                    "is collating the batch of"};

}  // namespace

void WorkerPool::start(std::size_t size, const WorkerContext& context) {
  const std::lock_guard lock(mutex_);
  members_.reserve(size);
  while (!is_closed_ && members_.size() < size) {
    auto worker = std::make_shared<Worker>(context, members_.size());
    const auto work = [worker] {
      while (worker->work(true)) {
      }
      worker->release_scratch();
    };
    try {
      members_.push_back({worker, DetachableThread("dlfeed-worker", work)});
    } catch (const std::system_error& error) {
      fail("Cannot start worker {} of {}: {}. Lower num_workers.", members_.size() + 1, size, error.what());
    }
  }
}

void WorkerPool::join_or_detach(std::optional<Seconds> patience) {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  std::vector<Member> leaving = std::exchange(members_, {});
  lock.unlock();

  const auto start = kRealClock.now();
  for (Member& member : leaving) {
    const auto gives_up = [&] {
      const Seconds waited = kRealClock.now() - start;
      const bool reads = member.worker->activity().stage == Activity::Stage::kReading;
      // A step can close its own loader, and cannot wait for itself.
      return (reads && waited >= kStorageGracePeriod) || (patience && waited >= *patience) ||
             member.thread.is_this_thread();
    };
    while (!gives_up() && !member.thread.wait_until(kRealClock.now() + 10ms)) {
    }
  }
}

std::string WorkerPool::describe() const {
  const std::lock_guard lock(mutex_);
  std::string lines;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Activity& activity = members_[i].worker->activity();
    const Activity::Stage stage = activity.stage;
    // By index alone: a key would need the storage, which may be what is stuck.
    lines += fmt::format("\n  worker {} {}{}", i, kDoing[static_cast<std::size_t>(stage)],
                         stage == Activity::Stage::kIdle ? "" : fmt::format(" sample {}", activity.index.load()));
  }
  return lines;
}

}  // namespace dlfeed::detail
