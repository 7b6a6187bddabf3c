#pragma once

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <string>

#include "core/clock.h"
#include "dlfeed/file_system.h"
#include "tests/support/files.h"

/// A store that keeps its files in memory, and can be made slow or faulty. Add the files before it is used.
class MemoryFileSystem final : public dlfeed::FileSystem {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Delays pass on `clock`.
  explicit MemoryFileSystem(const dlfeed::detail::Clock& clock = dlfeed::detail::kRealClock,
                            const dlfeed::StorageTraits& traits = {})
      : FileSystem(traits), clock_(clock) {}

  void add(const std::string& path, std::string content) { files_[path] = std::move(content); }

  /// Copies all files in a real folder, so that `folder/a` becomes `prefix` followed by "a".
  void add_all(const std::filesystem::path& folder, const std::string& prefix) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) add(prefix + entry.path().lexically_relative(folder).native(), read_file(entry));
    }
  }

  dlfeed::FilePtr open(const std::string& path) const override {
    if (!files_.contains(path)) throw dlfeed::StorageError("Cannot open " + path, ENOENT);
    return std::make_shared<File>(*this, path);
  }

  dlfeed::FileInfo stat(const std::string& path) const override {
    if (const auto file = files_.find(path); file != files_.end())
      return {.type = dlfeed::FileType::kFile, .size = file->second.size(), .tag = 1};
    const auto first = files_.lower_bound(with_slash(path));
    const bool is_folder = first != files_.end() && first->first.starts_with(with_slash(path));
    return {.type = is_folder ? dlfeed::FileType::kFolder : dlfeed::FileType::kMissing};
  }

  void list(const std::string& folder, const VisitEntry& visit) const override {
    const std::string prefix = with_slash(folder);
    std::map<std::string, dlfeed::FileType> entries;
    for (const auto& [path, content] : files_) {
      if (!path.starts_with(prefix)) continue;
      const std::size_t slash = path.find('/', prefix.size());
      entries.emplace(path.substr(0, slash).substr(prefix.size()),
                      slash == std::string::npos ? dlfeed::FileType::kFile : dlfeed::FileType::kFolder);
    }
    if (entries.empty()) throw dlfeed::StorageError("Cannot list " + folder, ENOENT);
    for (const auto& [name, type] : entries) {
      fail_if_asked("Cannot list " + folder, entry_failures, name == entries.rbegin()->first);
      if (!visit(name, type)) return;
    }
  }

  // These may be set at any time.

  /// The time that each read takes, however many are in flight.
  std::atomic<Seconds> latency{};
  /// The bandwidth that all reads share, or 0 for no limit.
  std::atomic<double> bytes_per_second = 0;
  /// So many reads fail, and so many listings fail before their last entry, with `failure_code`.
  mutable std::atomic<int> read_failures = 0;
  mutable std::atomic<int> entry_failures = 0;
  std::atomic<int> failure_code = EIO;

  // What it has counted.

  mutable std::atomic<int> reads = 0;
  mutable std::atomic<int> most_in_flight = 0;

 private:
  class File final : public dlfeed::RandomAccessFile {
   public:
    File(const MemoryFileSystem& store, const std::string& path)
        : RandomAccessFile(path, store.stat(path), store.traits()), store_(store) {}

    void read_at(std::uint64_t offset, std::span<std::byte> into, const dlfeed::IoContext& /*io*/) const override {
      store_.wait_for_read(into.size());
      store_.fail_if_asked("Cannot read " + path(), store_.read_failures);
      store_.files_.at(path()).copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
    }

   private:
    const MemoryFileSystem& store_;
  };

  static std::string with_slash(const std::string& folder) { return folder.ends_with('/') ? folder : folder + '/'; }

  void fail_if_asked(const std::string& what, std::atomic<int>& failures, bool may_fail = true) const {
    if (may_fail && failures > 0 && failures-- > 0) throw dlfeed::StorageError(what, failure_code);
  }

  void wait_for_read(std::size_t bytes) const {
    std::unique_lock lock(mutex_);
    ++reads;
    most_in_flight = std::max(most_in_flight.load(), ++in_flight_);
    const Seconds now = clock_.now().time_since_epoch();
    const Seconds transfer(bytes_per_second == 0 ? 0 : static_cast<double>(bytes) / bytes_per_second);
    link_free_at_ = std::max(link_free_at_, now) + transfer;
    const Seconds wait = link_free_at_ - now + latency.load();
    lock.unlock();
    clock_.sleep_for(wait);
    lock.lock();
    --in_flight_;
  }

  const dlfeed::detail::Clock& clock_;
  std::map<std::string, std::string> files_;
  mutable std::mutex mutex_;  // Guards the members below.
  mutable int in_flight_ = 0;
  mutable Seconds link_free_at_{};
};
