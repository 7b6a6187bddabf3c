#include "loader/trace.h"

#include <set>

#include "core/fail.h"

namespace dlfeed::detail {
namespace {

constexpr std::uint64_t kBatches = 50;
constexpr std::size_t kMostEvents = 200'000;

// In the order of Work.
constexpr std::array<const char*, kKindsOfWork> kNames = {"storage", "reading", "steps", "callables", "gil", "idle"};

}  // namespace

Trace::Trace(const std::filesystem::path& path, const Clock& clock) : path_(path), clock_(clock), file_(path) {
  if (!file_) fail_to("write the trace", path.native(), errno);
}

void Trace::add(const Event& event) {
  if (is_open() && events_.size() < kMostEvents) events_.push_back(event);
}

void Trace::add_work(std::size_t worker, std::span<const Stopwatch::Lap> laps, std::uint64_t sample, std::size_t rows) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0, first = 0; i < laps.size(); ++i) {
    if (i + 1 < laps.size() && laps[i + 1].work == laps[i].work) continue;
    add({Lane::kWorker, worker, kNames[static_cast<std::size_t>(laps[i].work)], laps[std::exchange(first, i + 1)].begin,
         laps[i].end, sample, rows});
  }
}

void Trace::add_read(std::size_t thread, TimePoint begin, std::uint64_t bytes) {
  if (!is_open()) return;
  const std::lock_guard lock(mutex_);
  add({Lane::kReader, thread, "read", begin, clock_.now(), bytes});
}

void Trace::add_wait(TimePoint begin) {
  if (!is_open()) return;
  std::unique_lock lock(mutex_);
  add({Lane::kTrainer, 0, "wait for data", begin, clock_.now(), batches_});
  const bool is_last = ++batches_ == kBatches || events_.size() == kMostEvents;
  lock.unlock();
  if (is_last) close();
}

void Trace::close() {
  constexpr std::array kLanes = {"trainer", "worker", "reader"};
  constexpr std::array kNumbers = {"batch", "sample", "bytes"};
  const std::lock_guard lock(mutex_);
  if (!is_open_.exchange(false)) return;
  const auto microseconds = [](TimePoint::duration time) {
    return std::chrono::duration<double, std::micro>(time).count();
  };
  file_
      << R"({"displayTimeUnit":"ms","traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{"name":"dlfeed"}})";
  std::set<std::size_t> named;
  for (const Event& event : std::exchange(events_, {})) {
    const auto lane = static_cast<std::size_t>(event.lane);
    const std::size_t id = 1 + lane * 10'000 + event.thread;
    if (named.insert(id).second) {
      const std::string name =
          event.lane == Lane::kTrainer ? kLanes[lane] : fmt::format("{} {}", kLanes[lane], event.thread);
      file_ << fmt::format(
          ",\n"
          R"({{"ph":"M","pid":1,"tid":{0},"name":"thread_name","args":{{"name":"{1}"}}}},)"
          R"({{"ph":"M","pid":1,"tid":{0},"name":"thread_sort_index","args":{{"sort_index":{0}}}}})",
          id, name);
    }
    file_ << fmt::format(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"name":"{}","ts":{:.3f},"dur":{:.3f},"args":{{"{}":{}{}}}}})",
        id, event.name, microseconds(event.begin - start_), microseconds(event.end - event.begin), kNumbers[lane],
        event.number, event.rows > 1 ? fmt::format(R"(,"rows":{})", event.rows) : "");
  }
  file_ << "]}\n";
  file_.close();
  if (!file_) warn_later(fmt::format("Cannot write the trace {}: {}.", path_.string(), system_message(errno)));
}

}  // namespace dlfeed::detail
