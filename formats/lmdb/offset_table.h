#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "dlfeed/file_system.h"
#include "formats/lmdb/record.h"
#include "formats/lmdb/tree.h"

namespace dlfeed::formats::lmdb {

/// A side file that says where each record lies, which saves a descent of the tree. Its pages are read on demand, and
/// each has a checksum that is seeded with the state of the LMDB file, so a stale page looks like a corrupt one.
/// It has no lock, and so stays usable in a forked child.
class OffsetTable {
 public:
  /// `seals` holds the low 32 bits of each record's seal. `all_seals` is the metadata's checksum of them.
  static void write(const std::filesystem::path& path, const Tree& tree, const RandomAccessFile& seals,
                    std::uint64_t all_seals);

  /// Opens the table. Null if its file is missing, unreadable or stale.
  static std::unique_ptr<OffsetTable> open(const FileSystem& file_system, const std::filesystem::path& path,
                                           const Tree& tree, std::uint64_t all_seals);

  OffsetTable(FilePtr file, std::uint64_t stamp);
  ~OffsetTable();
  OffsetTable(const OffsetTable&) = delete;
  OffsetTable& operator=(const OffsetTable&) = delete;

  /// Where a sample's record lies. Empty if the table's page for it is corrupt or missing.
  std::optional<RecordPlace> find(std::uint64_t index, const IoContext& io) const;

 private:
  struct Page;
  bool read_page(std::uint64_t number, Page& page, const IoContext& io) const;
  bool is_sound(std::uint64_t number, const Page& page) const;
  void keep(std::uint64_t number, const Page& page) const;
  void keep_pages_around(std::uint64_t number, const IoContext& io) const;
  void prefetch_kept_pages() const;

  FilePtr file_;
  std::uint64_t stamp_;
  mutable std::atomic<std::uint64_t> pages_missed_ = 0;
  /// The first pages, once they have been read. Each slot is set once, and owns its page.
  mutable std::vector<std::atomic<const Page*>> kept_;
};

}  // namespace dlfeed::formats::lmdb
