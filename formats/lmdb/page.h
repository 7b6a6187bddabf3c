#pragma once

#include <cstdint>

#include "core/bytes.h"
#include "dlfeed/file_system.h"

namespace dlfeed::formats::lmdb {

/// The sizes that differ among LMDB files.
struct Geometry {
  std::uint64_t page_bytes;
  /// 16 in LMDB 0.9, and 24 in LMDB 1.0, which adds the number of a transaction.
  std::uint64_t header_bytes;
  std::uint64_t file_bytes;
};

[[noreturn]] void fail_on_page(std::uint64_t number);

/// A branch or a leaf, as 64-bit machines lay it out. Every accessor checks its bounds, and throws SampleError.
class Page {
 public:
  enum class Content : std::uint8_t {
    kValue,
    kDatabase,   ///< The header of a named database.
    kValuePage,  ///< Several values of one key, as the keys of a small page.
    kValueTree,  ///< The same, as the header of a tree.
  };

  /// `bytes` lie at `offset` in the file. They are a whole page, or a small one inside a leaf.
  Page(Bytes bytes, std::uint64_t offset, const Geometry& geometry);

  bool is_leaf() const { return is_leaf_; }
  std::size_t size() const { return size_; }

  Extent key_extent(std::size_t slot) const;
  Bytes key(std::size_t slot) const { return bytes_at(key_extent(slot)); }
  std::uint64_t child(std::size_t slot) const;
  Content content(std::size_t slot) const;
  /// Where a slot's value lies. The extent has been checked to lie within the file.
  Extent value(std::size_t slot) const;
  /// The bytes of an extent that lies in this page.
  Bytes bytes_at(Extent extent) const;

  /// The last slot whose key is not above `wanted`, or else the first. A branch's first key is empty.
  std::size_t slot_for(Bytes wanted) const;

 private:
  std::size_t node_offset(std::size_t slot) const;
  void require(bool valid) const;

  Bytes bytes_;
  std::uint64_t offset_;
  const Geometry& geometry_;
  bool is_leaf_ = false;
  /// Not 0 where the page has keys of this one size, and nothing else.
  std::size_t key_bytes_ = 0;
  /// LMDB 1.0 counts places in a page from the end of its header.
  std::size_t base_;
  std::size_t size_ = 0;
};

}  // namespace dlfeed::formats::lmdb
