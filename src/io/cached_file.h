#pragma once

#include <memory>

#include "io/cache.h"
#include "io/posix_file.h"

namespace dlfeed::io {

/// A file's copy in the local cache, of those pages that have been read. It is a sparse file: a checksum for each page,
/// and then the pages. Each page has a fixed offset, so it is stored once, however many processes read it.
class CachedFile {
 public:
  /// Opens the copy, and removes copies of the file's other versions. Null if the cache cannot be used.
  static std::unique_ptr<CachedFile> open(std::shared_ptr<const Cache> cache, const PosixFile& posix_file);
  CachedFile(std::shared_ptr<const Cache> cache, const PosixFile& posix_file, std::filesystem::path path,
             std::uint64_t stamp);

  /// Reads from the copy. Missing pages come from the source file, and are stored if the cache has space.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Whether the page at `offset` seems to be cached. Its checksum is not verified.
  bool probably_has(std::uint64_t offset) const;

 private:
  int descriptor() const;
  void read_pages(std::uint64_t first, std::span<std::byte> pages) const;
  void keep(std::uint64_t first, Bytes pages) const;
  std::uint64_t checksum_of(std::uint64_t page, Bytes bytes) const;

  std::shared_ptr<const Cache> cache_;
  const PosixFile& posix_file_;
  std::filesystem::path path_;
  std::uint64_t stamp_;
  std::uint64_t start_of_pages_;
  PooledDescriptor descriptor_;
};

}  // namespace dlfeed::io
