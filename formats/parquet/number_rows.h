#pragma once

#include <deque>

#include "formats/parquet/column.h"

namespace dlfeed::formats::parquet {

/// A copy of a table's columns of single numbers, row by row, which is made a band of rows at a time and kept in the
/// cache of blocks. A sample then takes one look into the cache and one into memory, and not one for each column.
class NumberRows {
 public:
  /// The columns must outlive it.
  explicit NumberRows(const std::deque<Column>& columns);

  /// Sets those of the wanted values that it has. It has none of a column with a bad cell in the band.
  /// Returns the fields that are left.
  std::span<const std::size_t> read(RowPlace place, std::uint64_t rows_in_group, ReadContext& context) const;

  bool has(std::size_t field) const { return offsets_[field].has_value(); }
  /// Whether the band of the sample is in the cache. `row` is its number in its row group.
  bool is_cached(std::uint64_t index, std::uint64_t row) const {
    return row_bytes_ != 0 && bands_.has(index - row % band_rows_);
  }

 private:
  struct Band {
    std::size_t size() const { return rows.size() + has_field.size(); }

    std::vector<std::byte> rows;
    std::vector<std::uint8_t> has_field;
  };

  Band make_band(RowPlace first, std::uint64_t rows, ReadContext& context) const;

  const std::deque<Column>& columns_;
  /// For each column that it has, the place in a row.
  std::vector<std::optional<std::size_t>> offsets_;
  std::size_t row_bytes_ = 0;
  std::uint64_t band_rows_ = 0;
  chunks::CachedObjects<Band> bands_;
};

}  // namespace dlfeed::formats::parquet
