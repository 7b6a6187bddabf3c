#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <shared_mutex>
#include <string_view>

#include "core/bytes.h"
#include "core/per_process.h"
#include "io/descriptor.h"

namespace dlfeed::io {

/// The room in a cache's folder, which all of a user's processes share. Each dataset has a folder in it. When it is
/// full, those of the datasets that were used longest ago are removed, but never one that any process has open. A
/// failure to write is not an error: the first gives a warning, and ends this process's writing. Safe from many
/// threads.
class CacheSpace {
 public:
  /// Without a size, it fills the disk but for 5%, or 5 GB.
  CacheSpace(const std::filesystem::path& folder, std::optional<std::uint64_t> size);
  ~CacheSpace();
  CacheSpace(const CacheSpace&) = delete;
  CacheSpace& operator=(const CacheSpace&) = delete;

  /// The dataset's folder, which is in use for as long as this lives. Empty if the cache cannot be used at all.
  std::filesystem::path use_folder(std::string_view dataset) const;

  /// Converts to true if the bytes may be stored. Hold it until they are, and ask for no other meanwhile.
  using Reservation = std::shared_lock<std::shared_mutex>;
  Reservation reserve(std::uint64_t bytes) const;
  void drop(const std::filesystem::path& file) const;
  /// Returns false after a failure, for which it has called `give_up`.
  bool write(int descriptor, std::uint64_t offset, Bytes bytes) const;
  /// Ends this process's writing to the cache, with one warning that names the `errno`.
  void give_up(int code) const;

 private:
  /// Adds to the count of bytes that all processes share. False if no room can be made for that.
  Reservation book(std::int64_t bytes) const;
  /// The bytes on the disk, once all that this process has booked is stored or given back.
  std::int64_t count_bytes() const;
  /// Removes datasets until at least that many bytes are freed, or all that are left are in use. Returns the bytes
  /// freed.
  std::int64_t evict(std::int64_t bytes) const;

  std::filesystem::path folder_;
  std::optional<std::uint64_t> size_;
  bool is_usable_ = true;
  /// The ledger's file, on which each dataset's users hold a shared lock at an offset of its own, until they end.
  Descriptor users_;
  /// Booked by this process, and not yet stored.
  mutable std::atomic<std::int64_t> allowance_ = 0;
  PerProcess<std::shared_mutex> storing_;  // Shared by all reservations, so that a count can wait for them.
  /// Until then no room is looked for. Other datasets may have been closed by that time.
  mutable std::atomic<std::chrono::steady_clock::time_point> is_full_until_{};
  mutable std::atomic<bool> has_given_up_ = false;
  std::uint64_t forks_;
};

}  // namespace dlfeed::io
