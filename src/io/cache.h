#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <shared_mutex>
#include <string_view>

#include "core/bytes.h"
#include "core/per_process.h"
#include "dlfeed/file_system.h"

namespace dlfeed::io {

/// A folder on a local disk that keeps what has been read, for all of a user's processes. It fills up and then stays as
/// it is. Nothing in it is trusted without its checksum, so writers need no lock and may die at any moment. A failure
/// to write is not an error: the first gives a warning, and ends this process's writing. Safe from many threads.
class Cache {
 public:
  /// Without a size, it fills the disk but for 5%, or 5 GB.
  Cache(const std::filesystem::path& folder, std::optional<std::uint64_t> size);
  ~Cache();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  /// The content that was put under this name and stamp, if it has at most `most_bytes`. An entry with another stamp is
  /// dropped.
  std::optional<Bytes> get(std::string_view name, std::uint64_t stamp, std::uint64_t most_bytes,
                           const FileSystem::Allocate& allocate) const;
  void put(std::string_view name, std::uint64_t stamp, Bytes content) const;

  // For callers that keep files of their own in the cache.

  /// Where the file or folder for `name` goes. Empty if the cache cannot be used at all.
  std::filesystem::path path_for(std::string_view name) const;
  /// Converts to true if the bytes may be stored. Hold it until they are, and ask for no other meanwhile.
  using Reservation = std::shared_lock<std::shared_mutex>;
  Reservation reserve(std::uint64_t bytes) const;
  void drop(const std::filesystem::path& file) const;
  /// Returns false after a failure, for which it has called `give_up`.
  bool write(int descriptor, std::uint64_t offset, Bytes bytes) const;
  /// Ends this process's writing to the cache, with one warning that names the `errno`.
  void give_up(int code) const;

 private:
  /// Adds to the count of bytes that all processes share. False if that would pass the size.
  Reservation book(std::int64_t bytes) const;
  /// The bytes on the disk, once all that this process has booked is stored or given back.
  std::int64_t count_bytes() const;

  std::filesystem::path folder_;
  std::optional<std::uint64_t> size_;
  bool is_usable_ = true;
  /// Booked by this process, and not yet stored.
  mutable std::atomic<std::int64_t> allowance_ = 0;
  PerProcess<std::shared_mutex> storing_;  // Shared by all reservations, so that a count can wait for them.
  mutable std::atomic<bool> is_full_ = false;
  mutable std::atomic<bool> has_given_up_ = false;
  std::uint64_t forks_;
};

}  // namespace dlfeed::io
