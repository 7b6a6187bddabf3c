#pragma once

#include "formats/parquet/metadata.h"
#include "tables/column_type.h"

namespace dlfeed::formats::parquet {

/// A leaf of the schema, which is one column.
///
/// Each entry of a column has two levels. The definition level counts the optional and repeated nodes above it that are
/// present, and the repetition level is the depth of the list in which it starts a new item, or 0 for a new row.
struct Leaf {
  /// The bytes of a stored value, or 0 for booleans and byte arrays.
  std::size_t width() const;

  tables::ColumnType type;
  Physical physical = Physical::kBoolean;
  std::size_t type_length = 0;
  std::optional<tables::Decimal> decimal{};
  /// The definition level of a value that is not null.
  std::uint8_t defined = 0;
  /// For each depth, the least definition level at which the list there has an item.
  std::vector<std::uint8_t> item_levels{};
};

struct Leaves {
  /// In the order of a row group's chunks, also those that cannot be read.
  std::vector<Leaf> columns;
  /// The JSON in which Hugging Face's datasets describes them, or empty.
  std::string features;
};

Leaves leaves_of(const Footer& footer, const Limits& limits);

}  // namespace dlfeed::formats::parquet
