#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/file_system.h"

namespace dlfeed::io {

/// A range of a remote file in memory, or on its way there. Safe from many threads.
class Segment {
 public:
  /// `file` must outlive it.
  Segment(const RandomAccessFile& file, Extent extent) : file_(file), extent_(extent) {}

  Extent extent() const { return extent_; }

  /// Starts the read, if the store can do that without a thread. Otherwise the segment is deferred.
  void start();
  /// Whether it is expected to be used, and nothing is fetching it.
  bool is_deferred() const { return is_deferred_; }
  /// Waits for the bytes, or reads them itself.
  Bytes bytes(const IoContext& io);

 private:
  std::span<std::byte> memory();

  const RandomAccessFile& file_;
  const Extent extent_;
  std::atomic<bool> is_deferred_ = false;
  std::mutex mutex_;  // Guards the members below, and is held during the read.
  std::vector<std::byte> memory_;
  PendingReadPtr pending_;
  bool is_filled_ = false;
};

using SegmentPtr = std::shared_ptr<Segment>;

/// The segments of all of a process's remote files. Beyond 128 MiB the oldest go. Safe from many threads.
class SegmentCache {
 public:
  static constexpr std::uint64_t kMostBytes = std::uint64_t{128} << 20;

  /// The segment that holds that byte, or null.
  SegmentPtr find(const RandomAccessFile& file, std::uint64_t offset);
  /// The segment that holds the extent's first byte, and whether it is new. A new one ends before the next starts.
  std::pair<SegmentPtr, bool> find_or_add(const RandomAccessFile& file, Extent extent);
  /// Up to `count` deferred segments of the file, from that offset on.
  std::vector<SegmentPtr> deferred(const RandomAccessFile& file, std::uint64_t offset, std::size_t count);
  /// Removes the file's segments that lie wholly within the extent.
  void remove(const RandomAccessFile& file, Extent extent);
  /// Removes them a little later, for a reader that looks at the start of a sample once more.
  void retire(const RandomAccessFile& file, Extent extent);

 private:
  using Key = std::pair<const RandomAccessFile*, std::uint64_t>;
  struct Kept {
    SegmentPtr segment;
    std::uint64_t number;
  };
  using Segments = std::map<Key, Kept>;

  SegmentPtr find_locked(const Key& key) const;
  void remove_locked(const RandomAccessFile* file, Extent extent);
  Segments::iterator erase(Segments::iterator kept);

  std::mutex mutex_;  // Guards all members.
  Segments segments_;
  /// The key of each segment by its number, which counts up.
  std::map<std::uint64_t, Key> by_age_;
  std::deque<std::pair<const RandomAccessFile*, Extent>> retired_;
  std::uint64_t added_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace dlfeed::io
