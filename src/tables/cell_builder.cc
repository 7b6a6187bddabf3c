#include "tables/cell_builder.h"

#include <utility>

#include "core/limit_checks.h"
#include "dlfeed/text_list.h"

namespace dlfeed::tables {

CellBuilder::CellBuilder(const ColumnType& type, const Limits& limits)
    : type_(type), limits_(limits), number_bytes_(size_of(type.field.dtype)) {
  lengths_.fill(kVaries);
  if (type.field.kind == Kind::kArray && type.depth == 0) cells_.width = number_bytes_;
}

void CellBuilder::append(Bytes bytes) {
  check_sample_bytes(bytes_.size() + bytes.size(), limits_);
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
}

void CellBuilder::count(std::size_t items) {
  if (open_ != 0) counts_[open_ - 1] += static_cast<std::int64_t>(items);
}

void CellBuilder::close_list() {
  --open_;
  if (lengths_[open_] == kVaries) lengths_[open_] = counts_[open_];
  if (lengths_[open_] != counts_[open_]) fault_ = CellFault::kRagged;
  count(1);
}

void CellBuilder::add_numbers(Bytes numbers) {
  append(numbers);
  count(numbers.size() / number_bytes_);
}

void CellBuilder::add_string(std::string_view string) {
  if (type_.depth == 0) return append(bytes_of(string));
  check_sample_bytes(strings_.text.size() + string.size(), limits_);
  strings_.push_back(string);
}

void CellBuilder::add_null() {
  if (open_ < type_.depth) {
    open_list();
    return close_list();
  }
  const Kind kind = type_.field.kind;
  if (kind == Kind::kText || kind == Kind::kTextList) return add_string("");
  std::array<std::byte, 8> number{};
  if (kind != Kind::kArray || !store_nan(type_.field.dtype, number.data())) fault_ = CellFault::kNull;
  if (kind == Kind::kArray) add_numbers(std::span(number).first(number_bytes_));
}

void CellBuilder::end_row() {
  while (open_ != 0) close_list();
  if (type_.field.kind == Kind::kTextList) {
    thread_local Scratch scratch;
    scratch.reset();
    const std::span<std::string_view> items = scratch.allocate<std::string_view>(strings_.size());
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = strings_[i];
    append(text_list(items, scratch).data());
    strings_ = {};
  }
  if (cells_.width == 0) cells_.extents.push_back({row_start_, bytes_.size() - row_start_});
  if (type_.depth > 1) cells_.lengths.insert(cells_.lengths.end(), lengths_.begin(), lengths_.begin() + type_.depth);
  if (fault_ != CellFault::kNone) {
    cells_.faults.resize(cells_.rows);
    cells_.faults.push_back(std::exchange(fault_, CellFault::kNone));
  }
  ++cells_.rows;
  row_start_ = bytes_.size();
  std::fill_n(lengths_.begin(), type_.depth, kVaries);
}

Cells CellBuilder::finish() && {
  if (!cells_.faults.empty()) cells_.faults.resize(cells_.rows);
  bytes_.shrink_to_fit();
  cells_.extents.shrink_to_fit();
  cells_.bytes = std::make_shared<const std::vector<std::byte>>(std::move(bytes_));
  return std::move(cells_);
}

}  // namespace dlfeed::tables
