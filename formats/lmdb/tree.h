#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "core/bytes.h"
#include "dlfeed/scratch.h"
#include "io/file.h"

namespace dlfeed::formats::lmdb {

bool has_lmdb_magic(const io::File& file);

/// Says where the values of an LMDB 0.9 file lie, by a bounds-checked walk of its main tree. liblmdb would do that
/// through a memory map, which turns a damaged page into a signal. Here any damage is a SampleError.
class Tree {
 public:
  /// `file` must outlive the tree.
  explicit Tree(const io::File& file);

  /// The extent lies within the file.
  std::optional<io::Extent> find(Bytes key, Scratch& scratch) const;

  /// In the order of the keys.
  void for_each(const std::function<void(Bytes key, io::Extent value)>& visit) const;

  std::uint64_t entries() const { return entries_; }

  /// Changes with every commit to the file, and with a compacting copy.
  std::uint64_t stamp() const { return stamp_; }

 private:
  class Page;
  Page read_page(std::uint64_t number, std::span<std::byte> buffer) const;
  void visit_page(std::uint64_t number, std::size_t level, std::uint64_t& pages_left,
                  const std::function<void(Bytes, io::Extent)>& visit) const;

  const io::File& file_;
  std::uint64_t page_size_ = 0;
  std::uint64_t root_ = 0;
  std::size_t depth_ = 0;
  std::uint64_t entries_ = 0;
  std::uint64_t stamp_ = 0;
};

}  // namespace dlfeed::formats::lmdb
