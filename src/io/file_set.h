#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "dlfeed/limits.h"
#include "dlfeed/scratch.h"
#include "io/cache.h"

namespace dlfeed::io {

struct Version;

/// Numbered files that are each read whole, as one value. Each gives the bytes that it had when this process first
/// read it, or an error. Safe from many threads, and after a fork.
class FileSet {
 public:
  FileSet(std::string folder, std::uint64_t count, std::shared_ptr<const Cache> cache, const Limits& limits)
      : folder_(std::move(folder)), cache_(std::move(cache)), limits_(limits), marks_(count) {}

  const void* identity() const { return this; }

  /// `name` is relative to the folder, or absolute. The bytes may also lie in a piece of this thread's ReadScope.
  Bytes read(std::uint64_t number, std::string_view name, Scratch& scratch) const;
  /// `allocate` may be called more than once.
  Bytes fetch(std::uint64_t number, std::string_view name, const AllocateBytes& allocate) const;

 private:
  Bytes fetch_once(std::uint64_t number, const char* path, const AllocateBytes& allocate) const;
  std::uint64_t remember(std::uint64_t number, const char* path, const Version& version) const;

  std::string folder_;
  std::shared_ptr<const Cache> cache_;
  Limits limits_;
  /// For each file, 0 or a checksum of the version that was first seen.
  mutable std::vector<std::atomic<std::uint64_t>> marks_;
};

}  // namespace dlfeed::io
