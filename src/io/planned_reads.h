#pragma once

#include <limits>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/dataset.h"

namespace dlfeed::detail {

/// The reads that some samples will need, and then their bytes. One thread adds and merges them. Then different threads
/// may each fetch different reads, and after that any thread may search them.
class PlannedReads final : public ReadRequests {
 public:
  struct Read {
    /// Null for the read of a whole file.
    const RandomAccessFile* file = nullptr;
    Extent extent{};
    WholeFile whole{};
    /// Empty until it is fetched, and if that fails. The worker then repeats the read, and reports the error.
    Bytes bytes{};
    /// Set between `start` and `finish`.
    PendingReadPtr pending{};

    const StorageTraits& traits() const { return file != nullptr ? file->traits() : whole.file_system->traits(); }
    /// Sets `bytes`, in memory from `allocate`.
    void fetch(const FileSystem::Allocate& allocate, const IoContext& io);
    /// The two halves of `fetch`, for a store that reads with no thread. False if it cannot. The read must not move
    /// until it is finished.
    bool start(const FileSystem::Allocate& allocate, const ReadCallback& on_ready);
    void finish(const IoContext& io);
  };

  /// An extent that is larger than `largest`, or does not lie in its file, is left for the worker's read to report.
  explicit PlannedReads(std::uint64_t largest = std::numeric_limits<std::uint64_t>::max()) : largest_(largest) {}

  void add(const RandomAccessFile& file, Extent extent) override;
  void add(WholeFile file) override { reads_.push_back({.whole = std::move(file)}); }

  /// Sorts the reads by file and offset, and joins those that their store says are better made as one.
  void merge(const std::optional<StorageTraits>& in_place_of_stores = std::nullopt);
  std::span<Read> reads() { return reads_; }
  std::span<const Read> reads() const { return reads_; }

  /// The bytes, if they have been fetched. Otherwise empty.
  Bytes find(const RandomAccessFile& file, Extent extent) const;
  Bytes find(const WholeFile& file) const;

 private:
  std::uint64_t largest_;
  std::vector<Read> reads_;
};

}  // namespace dlfeed::detail
