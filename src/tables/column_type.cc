#include "tables/column_type.h"

#include <algorithm>
#include <limits>

#include "core/cast.h"
#include "core/fail.h"
#include "core/missing_value.h"

namespace dlfeed::tables {

void ColumnType::set_nesting(Kind element, std::span<const std::int64_t> lists) {
  depth = lists.size();
  field.kind = element == Kind::kText && depth != 0 ? Kind::kTextList : element;
  if (element == Kind::kBytes && depth != 0) return refuse("it holds lists of binary values");
  if (element == Kind::kText && depth > 1) return refuse("it holds lists of lists of text");
  if (depth > Shape::kMaxRank) return refuse(fmt::format("its lists are nested over {} deep", Shape::kMaxRank));
  if (element != Kind::kArray) return;
  for (const std::int64_t length : lists) field.shape.push_back(length);
}

void ColumnType::refuse(std::string reason) {
  if (obstacle.empty()) obstacle = std::move(reason);
}

bool store_nan(DType dtype, std::byte* to) {
  if (is_whole(dtype)) return false;
  fill_elements({to, size_of(dtype)}, dtype, std::numeric_limits<double>::quiet_NaN());
  return true;
}

Value array_cell(const ColumnType& type, Shape lists, Bytes elements) {
  const Field& field = type.field;
  const bool is_tensor = field.shape.size() != type.depth;
  if (is_tensor) lists = field.shape;
  while (lists.size() < field.shape.size()) lists.push_back(std::max<std::int64_t>(field.shape[lists.size()], 0));
  const auto allows = [](std::int64_t fixed, std::int64_t length) { return fixed == kVaries || fixed == length; };
  if (std::ranges::equal(field.shape, lists, allows) && product(lists, size_of(field.dtype)) == elements.size())
    return Value::array(field.dtype, lists, elements);
  // A null list is empty, which a fixed shape has no room for.
  if (elements.empty()) fail_on_null(type);
  fail<SampleError>("Its '{}' has {} numbers, which do not fit the shape {}.", field.name,
                    elements.size() / size_of(field.dtype), to_string(field.shape));
}

void fail_on_null(const ColumnType& type) {
  fail<MissingValue>("Its '{}' {} null. Only floats, text and lists may be missing.", type.field.name,
                     type.depth == 0 ? "is" : "is or holds a");
}

void fail_on_ragged_lists(const ColumnType& type) {
  fail<SampleError>("The lists inside its '{}' differ in length, so they make no array.", type.field.name);
}

std::string member_name(std::string_view parent, std::string_view member) {
  return parent.empty() ? std::string(member) : fmt::format("{}/{}", parent, member);
}

}  // namespace dlfeed::tables
