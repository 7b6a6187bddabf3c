#pragma once

#include <atomic>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <span>
#include <vector>

#include "core/stopwatch.h"

namespace dlfeed::detail {

/// What each thread did during a loader's first batches, for a file in Chrome's trace format. Safe from any thread.
class Trace {
 public:
  /// Throws IoError at once if the file cannot be made.
  Trace(const std::filesystem::path& path, const Clock& clock);

  bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  /// `sample` is the index of the first of `rows`.
  void add_work(std::size_t worker, std::span<const Stopwatch::Lap> laps, std::uint64_t sample, std::size_t rows);
  /// `add_read` and `add_wait` record an event that ends now.
  void add_read(std::size_t thread, TimePoint begin, std::uint64_t bytes);
  /// Writes the file after the last batch that is traced.
  void add_wait(TimePoint begin);

  /// Writes the file, unless that has been done. A failure is a warning.
  void close();

 private:
  enum class Lane : std::uint8_t { kTrainer, kWorker, kReader };
  struct Event {
    Lane lane;
    std::size_t thread;
    const char* name;
    TimePoint begin;
    TimePoint end;
    /// The sample's index for work, the bytes for a read, or the batch's number for a wait.
    std::uint64_t number;
    std::size_t rows = 0;
  };
  void add(const Event& event);

  const std::filesystem::path path_;
  const Clock& clock_;
  const TimePoint start_ = clock_.now();
  std::atomic<bool> is_open_ = true;
  std::mutex mutex_;  // Guards the members below.
  std::ofstream file_;
  std::vector<Event> events_;
  std::uint64_t batches_ = 0;
};

}  // namespace dlfeed::detail
