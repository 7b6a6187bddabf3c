#pragma once

#include <memory>

#include "io/cache.h"
#include "io/original.h"

namespace dlfeed::io {

/// A file's copy in the cache, of those pages that have been read. It is a sparse file: a checksum for each page, and
/// then the pages. Each has one place, so it is stored once, however many processes read it. It holds whatever a
/// format reads, its index too.
class Mirror {
 public:
  /// Drops the copies of other versions. Null if there can be none.
  static std::unique_ptr<Mirror> open(std::shared_ptr<const Cache> cache, const Original& original);
  Mirror(std::shared_ptr<const Cache> cache, const Original& original, std::filesystem::path path, std::uint64_t stamp);

  /// Takes what it lacks from the original, and keeps that if there is room.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// By the first page's checksum alone.
  bool probably_has(std::uint64_t offset) const;

 private:
  int descriptor() const;
  void read_pages(std::uint64_t first, std::span<std::byte> pages) const;
  void keep(std::uint64_t first, Bytes pages) const;
  std::uint64_t checksum_of(std::uint64_t page, Bytes bytes) const;

  std::shared_ptr<const Cache> cache_;
  const Original& original_;
  std::filesystem::path path_;
  std::uint64_t stamp_;
  std::uint64_t start_of_pages_;
  RationedDescriptor descriptor_;
};

}  // namespace dlfeed::io
