#pragma once

#include "dlfeed/file_system.h"
#include "io/cache_space.h"

namespace dlfeed::io {

/// One dataset's part of a folder on a local disk that keeps what has been read. Nothing in it is trusted without its
/// checksum, so writers need no lock and may die at any moment. Safe from many threads.
class Cache {
 public:
  Cache(std::shared_ptr<const CacheSpace> space, std::string_view dataset);
  ~Cache() { note_use(); }
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  /// The content that was put under this name and stamp, if it has at most `most_bytes`. An entry with another stamp is
  /// dropped.
  std::optional<Bytes> get(std::string_view name, std::uint64_t stamp, std::uint64_t most_bytes,
                           const FileSystem::Allocate& allocate) const;
  /// Whether there is an entry of that name. `get` may yet find it corrupt or stale.
  bool may_have(std::string_view name) const;
  void put(std::string_view name, std::uint64_t stamp, Bytes content) const;

  // For callers that keep files of their own in the cache.

  /// Where the file or folder for `name` goes. Empty if the cache cannot be used at all.
  std::filesystem::path path_for(std::string_view name) const;
  const CacheSpace& space() const { return *space_; }

 private:
  void note_use() const;

  std::shared_ptr<const CacheSpace> space_;
  std::filesystem::path folder_;
};

}  // namespace dlfeed::io
