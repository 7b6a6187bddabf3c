#pragma once

#include "formats/parquet/values.h"

namespace dlfeed::formats::parquet {

struct Page {
  /// Values and nulls.
  std::size_t entries = 0;
  /// A level for each entry. Empty in a column with no lists.
  std::vector<std::uint8_t> repetitions{};
  /// A level for each entry. Empty if all entries are values.
  std::vector<std::uint8_t> definitions{};
  Values values{};
};

/// Reads and decodes the pages of one column chunk, for one caller. Corruption is a SampleError.
class PageReader {
 public:
  PageReader(const RandomAccessFile& file, const Leaf& leaf, const ColumnChunk& chunk, const Limits& limits,
             ReadContext& context)
      : file_(file), leaf_(leaf), chunk_(chunk), limits_(limits), context_(context) {}

  /// The header at that offset of the file. The page that it describes lies inside the chunk.
  PageHeader header_at(std::uint64_t offset) const;

  /// The dictionary page or data page at that offset. Without `dictionary`, only its levels are decoded. Large strings
  /// in an uncompressed page are located, and not read.
  Page read(std::uint64_t offset, const PageHeader& header, const GetDictionary& dictionary) const;

  /// The dictionary, which is the chunk's first page.
  Values read_dictionary() const;

 private:
  void fetch(std::uint64_t offset, std::span<std::byte> into, bool is_exact = false) const;
  Values read_body(std::uint64_t offset, const PageHeader& header) const;
  /// Returns the bytes that the levels take.
  std::size_t decode_levels(Bytes body, const PageHeader& header, Page& page) const;
  bool is_stored_plainly(const PageHeader& header) const;
  bool is_worth_walking(const PageHeader& header) const;
  Page walk_strings(Extent body, const PageHeader& header) const;

  const RandomAccessFile& file_;
  const Leaf& leaf_;
  const ColumnChunk& chunk_;
  const Limits& limits_;
  ReadContext& context_;
};

}  // namespace dlfeed::formats::parquet
