#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/scratch.h"
#include "formats/lmdb/page.h"

namespace dlfeed::formats::lmdb {

bool has_lmdb_magic(std::string_view start);

/// Says where the values of an LMDB 0.9 or 1.0 file lie, by a bounds-checked walk of its tree. liblmdb would do that
/// through a memory map, which turns a corrupt page into a signal. Here any corruption is a SampleError.
class Tree {
 public:
  struct Database {
    std::string name;
    std::uint64_t root = 0;
    std::size_t depth = 0;
    std::uint64_t entries = 0;
  };
  using Visit = std::function<void(Bytes key, Extent value)>;

  /// `file` must outlive it.
  explicit Tree(const RandomAccessFile& file);

  /// Looks a key up in the main database. The extent lies within the file.
  std::optional<Extent> find(Bytes key, Scratch& scratch, const IoContext& io = {}) const;

  /// Visits a database in the order of its keys, and once for each value of a key that has several. Returns the named
  /// databases that it has passed over.
  std::vector<Database> for_each(const Visit& visit, const Database& database) const;
  std::vector<Database> for_each(const Visit& visit) const { return for_each(visit, main_); }

  std::uint64_t entries() const { return main_.entries; }

  /// Throws if the file is shorter than its header says. A valid one can be, where its last pages are free.
  void check_length() const;

  /// Changes with every commit to the file, and with a compacting copy.
  std::uint64_t stamp() const { return stamp_; }

 private:
  using VisitLeaf = std::function<void(const Page& leaf)>;

  Page read_page(std::uint64_t number, std::span<std::byte> buffer, const IoContext& io) const;
  void visit_leaves(std::uint64_t number, std::size_t depth, std::uint64_t& pages_left, const VisitLeaf& visit) const;

  const RandomAccessFile& file_;
  Geometry geometry_{};
  Database main_;
  std::uint64_t last_page_ = 0;
  std::uint64_t stamp_ = 0;
};

}  // namespace dlfeed::formats::lmdb
