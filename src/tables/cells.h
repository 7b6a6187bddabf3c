#pragma once

#include <memory>
#include <vector>

#include "dlfeed/dataset.h"
#include "tables/column_type.h"

namespace dlfeed::tables {

using SharedBytes = std::shared_ptr<const std::vector<std::byte>>;

/// Why a cell has no value.
enum class CellFault : std::uint8_t { kNone, kNull, kRagged };

/// The decoded cells of some neighbouring rows of one column.
struct Cells {
  /// The memory that they take.
  std::size_t size() const;

  /// Where the row's bytes are: in `bytes`, or in the file if that is null.
  Extent extent_of(std::size_t row) const {
    return extents.empty() ? Extent{start + row * width, width} : extents[row];
  }

  /// The row's value, whose bytes the caller has fetched from `extent_of`. Throws SampleError if it has none.
  Value value(const ColumnType& type, std::size_t row, Bytes content) const;

  std::size_t rows = 0;
  SharedBytes bytes{};
  /// For cells of one size that lie end to end, which need no `extents`.
  std::size_t start = 0;
  std::size_t width = 0;
  std::vector<Extent> extents{};
  /// For lists in lists, the length at each depth, row after row. It is `kVaries` inside an empty list.
  std::vector<std::int64_t> lengths{};
  /// Empty if no row has one.
  std::vector<CellFault> faults{};
};

}  // namespace dlfeed::tables
