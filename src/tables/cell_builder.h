#pragma once

#include <array>

#include "core/string_list.h"
#include "tables/cells.h"

namespace dlfeed::tables {

/// Makes a column's cells from their lists, elements and nulls, given in the order in which they would be written down.
/// Elements come only inside as many lists as the column has.
class CellBuilder {
 public:
  /// Both must outlive it.
  CellBuilder(const ColumnType& type, const Limits& limits);

  std::size_t open_lists() const { return open_; }
  void open_list() { counts_[open_++] = 0; }
  void close_list();

  /// One or more, of the field's dtype.
  void add_numbers(Bytes numbers);
  void add_string(std::string_view string);
  /// In place of an element, or of a list.
  void add_null();

  /// Closes the lists that are open, and ends the row.
  void end_row();
  Cells finish() &&;

 private:
  void append(Bytes bytes);
  void count(std::size_t items);

  const ColumnType& type_;
  const Limits& limits_;
  std::size_t number_bytes_;
  Cells cells_;
  std::vector<std::byte> bytes_;

  /// Of the row that is being made.
  std::size_t row_start_ = 0;
  CellFault fault_ = CellFault::kNone;
  StringList strings_;
  std::size_t open_ = 0;
  /// By depth: the items in the list that is open, and the length of the first one that was closed.
  std::array<std::int64_t, Shape::kMaxRank> counts_{};
  std::array<std::int64_t, Shape::kMaxRank> lengths_{};
};

}  // namespace dlfeed::tables
