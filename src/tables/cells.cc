#include "tables/cells.h"

#include "core/fields.h"

namespace dlfeed::tables {

std::size_t Cells::size() const {
  return (bytes ? bytes->capacity() : 0) + extents.capacity() * sizeof(Extent) +
         lengths.capacity() * sizeof(std::int64_t) + faults.capacity();
}

Value Cells::value(const ColumnType& type, std::size_t row, Bytes content) const {
  if (!faults.empty() && faults[row] == CellFault::kNull) fail_on_null(type);
  if (!faults.empty() && faults[row] == CellFault::kRagged) fail_on_ragged_lists(type);
  const Field& field = type.field;
  if (field.kind != Kind::kArray) return string_value(field.kind, content);
  if (type.depth == 0) return Value::array(field.dtype, {}, content);
  if (type.depth == 1) return array_cell(type, {std::ssize(content) / std::int64_t(size_of(field.dtype))}, content);
  Shape lists;
  for (const std::int64_t length : std::span(lengths).subspan(row * type.depth, type.depth)) {
    if (length != kVaries) lists.push_back(length);
  }
  return array_cell(type, lists, content);
}

}  // namespace dlfeed::tables
