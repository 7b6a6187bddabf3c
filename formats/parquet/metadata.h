#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/file_system.h"
#include "tables/decimal.h"

/// What a reader needs of Parquet's metadata. The numbers of the enums are the format's. Corruption is a SampleError.
namespace dlfeed::formats::parquet {

/// An enum's value that this reader does not know.
inline constexpr std::uint8_t kUnknownCode = 255;

enum class Physical : std::uint8_t { kBoolean, kInt32, kInt64, kInt96, kFloat, kDouble, kByteArray, kFixedByteArray };
enum class Repetition : std::uint8_t { kRequired, kOptional, kRepeated };
enum class Codec : std::uint8_t { kNone, kSnappy, kGzip, kLzo, kBrotli, kHadoopLz4, kZstd, kLz4 };
enum class PageType : std::uint8_t { kData, kIndex, kDictionary, kDataV2 };

enum class Encoding : std::uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRunLength,
  kBitPacked,
  kDeltaIntegers,
  kDeltaLengths,
  kDeltaStrings,
  kDictionary,
  kByteStreamSplit,
};

/// What a node's values mean, from its logical type, or else from its older converted type.
struct Annotation {
  enum class Meaning : std::uint8_t { kNone, kText, kList, kMap, kDecimal, kInteger, kFloat16, kNull, kUnknown };

  Meaning meaning = Meaning::kNone;
  tables::Decimal decimal{};
  std::int64_t bits = 0;
  bool is_signed = true;
};

/// A node of the schema's tree, which is stored depth first.
struct SchemaNode {
  std::string name{};
  /// Empty for a group.
  std::optional<Physical> physical{};
  std::uint64_t type_length = 0;
  Repetition repetition = Repetition::kRequired;
  std::uint64_t children = 0;
  Annotation annotation{};
};

/// One column's pages in one row group.
struct ColumnChunk {
  Extent extent{};
  Extent offset_index{};
  std::uint64_t uncompressed_bytes = 0;
  /// Values and nulls.
  std::uint64_t entries = 0;
  /// 0 if the footer does not say.
  std::uint64_t data_pages = 0;
  Codec codec = Codec::kNone;
  std::optional<Encoding> unknown_encoding{};
  bool is_encrypted = false;
  bool is_in_other_file = false;
};

struct RowGroup {
  std::uint64_t rows = 0;
  std::vector<ColumnChunk> chunks{};
};

struct Footer {
  std::vector<SchemaNode> schema{};
  std::uint64_t rows = 0;
  std::vector<RowGroup> row_groups{};
  std::map<std::string, std::string> key_values{};
};

Footer parse_footer(Bytes bytes, const Limits& limits);

struct PageHeader {
  PageType type = PageType::kIndex;
  /// The size of the header itself, and then those of the body.
  std::uint64_t header_bytes = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
  std::optional<std::uint32_t> crc{};
  /// Values and nulls.
  std::uint64_t entries = 0;
  Encoding encoding = Encoding::kPlain;

  /// Only in the first version of data pages.
  Encoding definition_encoding = Encoding::kRunLength;
  Encoding repetition_encoding = Encoding::kRunLength;

  /// Only in the second version, whose levels are never compressed.
  std::uint64_t rows = 0;
  std::uint64_t definition_bytes = 0;
  std::uint64_t repetition_bytes = 0;
  bool is_compressed = true;
};

/// Throws ThriftReader::Truncated if the header goes on after `bytes`.
PageHeader parse_page_header(Bytes bytes);

/// An entry of an offset index.
struct PageLocation {
  /// The header and the body.
  Extent extent{};
  /// In its row group.
  std::uint64_t first_row = 0;
};

std::vector<PageLocation> parse_offset_index(Bytes bytes);

}  // namespace dlfeed::formats::parquet
