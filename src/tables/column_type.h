#pragma once

#include <span>
#include <string>

#include "core/bytes.h"
#include "dlfeed/value.h"

/// What the formats of tables share. A table's nested types are flattened into columns: each has one kind of element,
/// inside any number of lists, and a struct's member is named `a/b`. A cell is one row of one column.
///
///     column_type     what a column holds, and what a null becomes     arrow_field    Arrow's types
///     cells           decoded cells of neighbouring rows               arrow_column   a cell from Arrow's arrays
///     cell_builder    cells from nested lists and nulls                arrow_message  the metadata of Arrow's files
namespace dlfeed::tables {

struct ColumnType {
  /// Sets the kind and the shape of `field`, whose name and dtype are set, or else `obstacle`. `element` is `kArray`
  /// for numbers. `lists` has the length of each list around the elements, or `kVaries`.
  void set_nesting(Kind element, std::span<const std::int64_t> lists);

  /// Makes it a column that cannot be read. The first reason is kept.
  void refuse(std::string reason);

  Field field;
  /// The lists around its elements. Unless a tensor type reshapes them, each is an axis of the field.
  std::size_t depth = 0;
  /// Why it cannot be read, such as "it is encrypted". Empty if it can.
  std::string obstacle{};
};

/// Writes NaN, which is what a null float becomes. Returns false if the dtype is no float's.
bool store_nan(DType dtype, std::byte* to);

/// The value of an array field, from the lengths of the cell's lists and its elements. Those inside an empty list may
/// be left out. Throws SampleError if they do not fit the field.
Value array_cell(const ColumnType& type, Shape lists, Bytes elements);

[[noreturn]] void fail_on_null(const ColumnType& type);
[[noreturn]] void fail_on_ragged_lists(const ColumnType& type);

/// "a/b", or "b" where there is no parent.
std::string member_name(std::string_view parent, std::string_view member);

}  // namespace dlfeed::tables
