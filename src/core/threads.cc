#include "core/threads.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace dlfeed {
namespace {

using namespace std::chrono_literals;

struct Tasks {
  std::function<void(std::size_t)> work;
  std::mutex mutex;  // Guards the members below.
  std::condition_variable ended;
  std::size_t next = 0;
  std::size_t end = 0;
  std::size_t under_way = 0;
  std::exception_ptr error;

  void run() {
    std::unique_lock lock(mutex);
    while (next < end) {
      const std::size_t number = next++;
      ++under_way;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        work(number);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      --under_way;
      if (thrown && number < end) std::tie(error, end) = std::pair(thrown, number);
    }
    if (under_way == 0) ended.notify_all();
  }
};

}  // namespace

DetachableThread::DetachableThread(const char* name, std::function<void()> work) {
  std::promise<void> promise;
  ended_ = promise.get_future();
  thread_ = std::thread([name, work = std::move(work), promise = std::move(promise)]() mutable {
    pthread_setname_np(pthread_self(), name);
    std::exchange(work, nullptr)();
    promise.set_value();
  });
}

DetachableThread::~DetachableThread() {
  if (thread_.joinable()) wait_until({}) ? thread_.join() : thread_.detach();
}

bool DetachableThreads::start(const char* name, std::function<void()> work) try {
  threads_.emplace_back(name, std::move(work));
  return true;
} catch (const std::system_error&) {
  return false;
}

void DetachableThreads::join_or_detach(std::chrono::steady_clock::time_point deadline) {
  for (const DetachableThread& thread : std::exchange(threads_, {})) thread.wait_until(deadline);
}

void for_each_waiting(std::size_t count, std::size_t threads, std::function<void(std::size_t)> work,
                      const std::function<void()>& poll) {
  const auto tasks = std::make_shared<Tasks>();
  tasks->work = std::move(work);
  tasks->end = count;
  DetachableThreads running;
  while (running.size() < std::min(count, threads) && running.start("dlfeed-open", [tasks] { tasks->run(); })) {
  }
  if (running.size() == 0) tasks->run();

  std::unique_lock lock(tasks->mutex);
  while (!tasks->ended.wait_for(lock, 50ms, [&] { return tasks->next >= tasks->end && tasks->under_way == 0; })) {
    lock.unlock();
    try {
      poll();
    } catch (...) {
      lock.lock();
      tasks->end = 0;
      throw;
    }
    lock.lock();
  }
  lock.unlock();
  running.join_or_detach(std::chrono::steady_clock::now() + 1s);
  if (tasks->error) std::rethrow_exception(tasks->error);
}

}  // namespace dlfeed
