#include "tables/arrow_column.h"

#include <algorithm>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "dlfeed/text_list.h"

namespace dlfeed::tables {
namespace {

using Step = ArrowColumn::Step;
using Slice = RecordBatch::Slice;

/// Follows one row from the record batch down to its elements. At each node, the row covers one range of entries.
class CellReader {
 public:
  CellReader(const ArrowColumn& column, const RecordBatch& batch, std::uint64_t row, ReadContext& context)
      : type_(column.type), batch_(batch), context_(context), first_(row) {
    for (step_ = column.steps.data(); enter(), step_ != &column.steps.back() && !step_->is_dictionary; ++step_) {
      if (layout().storage == kList) descend_into_lists();
      if (layout().storage == kFixedList) descend_into_fixed_lists();
    }
  }

  Value value(const Limits& limits) {
    const Field& field = type_.field;
    if (field.kind == Kind::kArray) return array_cell(type_, lists_, numbers());
    if (field.kind != Kind::kTextList) return string_value(field.kind, string(0));
    std::uint64_t bytes = product(std::array{count_}, sizeof(std::string));
    check_sample_bytes(bytes, limits);
    const std::span<std::string_view> items = context_.scratch.allocate<std::string_view>(count_);
    for (std::uint64_t i = 0; i < count_; ++i) {
      items[i] = text_of(string(i));
      check_sample_bytes(bytes += items[i].size(), limits);
    }
    return text_list(items, context_.scratch);
  }

  const Shape& lists() const { return lists_; }

  std::optional<Slice> place() {
    if (step_->is_dictionary || count_ == 0) return std::nullopt;
    if (layout().storage == kNumbers) return entries(first_, count_);
    if (type_.depth != 0 || is_null(0)) return std::nullopt;
    return place_of_string(first_);
  }

 private:
  using enum ArrowLayout::Storage;

  /// For one entry of the dictionary that `indices` has come to.
  CellReader(const CellReader& indices, std::uint64_t index)
      : type_(indices.type_),
        batch_(indices.batch_),
        context_(indices.context_),
        step_(indices.step_ + 1),
        first_(index) {
    enter();
  }

  [[noreturn]] void fail_on_corruption() const {
    fail<SampleError>("The column '{}' is corrupt: its offsets lead outside its values.", type_.field.name);
  }

  const ArrowLayout& layout() const { return step_->layout; }
  bool is_null(std::uint64_t i) const { return !nulls_.empty() && nulls_[i]; }
  Bytes read(const Slice& slice) { return slice.extent.size == 0 ? Bytes() : batch_.read(slice, context_); }

  /// In the buffer after the bitmap.
  Slice entries(std::uint64_t first, std::uint64_t count) const {
    return {step_->node, 1, {product(std::array{first}, layout().width), product(std::array{count}, layout().width)}};
  }

  /// One for each entry of the range.
  std::span<bool> read_bits(std::size_t buffer) {
    const Bytes packed = read({step_->node, buffer, {first_ / 8, divide_up<std::uint64_t>(first_ % 8 + count_, 8)}});
    const std::span<bool> bits = context_.scratch.allocate<bool>(count_);
    for (std::uint64_t i = 0, bit = first_ % 8; i < count_; ++i, ++bit)
      bits[i] = (std::to_integer<unsigned>(packed[bit / 8]) >> bit % 8 & 1) != 0;
    return bits;
  }

  /// Makes the range count in the node's buffers, and adds its nulls to those of the structs around it.
  void enter() {
    const RecordBatch::Node node = batch_.node(step_->node);
    if (!fits(first_, count_, node.length)) fail_on_corruption();
    first_ += node.offset;
    if (!node.may_have_nulls || count_ == 0) return;
    const std::span<bool> bits = read_bits(0);
    for (std::uint64_t i = 0; i < count_; ++i) bits[i] = !bits[i] || is_null(i);
    if (std::ranges::count(bits, true) != 0) nulls_ = bits;
  }

  std::uint64_t offset_in(Bytes offsets, std::uint64_t i) const {
    const std::int64_t offset =
        layout().width == 4 ? load<std::int32_t>(offsets, 4 * i) : load<std::int64_t>(offsets, 8 * i);
    if (offset < 0) fail_on_corruption();
    return static_cast<std::uint64_t>(offset);
  }

  void descend_into_lists() {
    if (count_ == 0) return descend(0, std::nullopt);
    const Bytes offsets = read(entries(first_, count_ + 1));
    const auto length_of = [&](std::uint64_t i) {
      if (offset_in(offsets, i + 1) < offset_in(offsets, i)) fail_on_corruption();
      return is_null(i) ? 0 : offset_in(offsets, i + 1) - offset_in(offsets, i);
    };
    const std::uint64_t length = length_of(0);
    for (std::uint64_t i = 1; i < count_; ++i) {
      if (length_of(i) != length) fail_on_ragged_lists(type_);
    }
    descend(offset_in(offsets, 0), length);
  }

  void descend_into_fixed_lists() {
    if (count_ == 0) return descend(0, std::nullopt);
    if (!nulls_.empty() && type_.field.kind == Kind::kArray) fail_on_null(type_);
    descend(product(std::array{first_}, layout().width), nulls_.empty() ? layout().width : 0);
  }

  /// Goes on to the child's entries from `first` on. `length` is that of each list, if the range has any.
  void descend(std::uint64_t first, std::optional<std::uint64_t> length) {
    if (length) lists_.push_back(static_cast<std::int64_t>(*length));
    count_ = product(std::array{count_}, length.value_or(0));
    first_ = count_ == 0 ? 0 : first;
    nulls_ = {};
  }

  CellReader entry_of_dictionary(std::uint64_t i) {
    std::int64_t index = 0;
    cast_elements(read(entries(first_ + i, 1)).data(), layout().dtype, &index, DType::kInt64, 1);
    return {*this, static_cast<std::uint64_t>(index)};
  }

  Bytes numbers() {
    const Bytes stored = layout().storage == kBits ? std::as_bytes(read_bits(1)) : read(entries(first_, count_));
    if (nulls_.empty() && layout().storage != kDecimals && !step_->is_dictionary) return stored;
    const std::size_t width = size_of(type_.field.dtype);
    const std::span<std::byte> converted = context_.scratch.allocate(count_ * width);
    for (std::uint64_t i = 0; i < count_; ++i) {
      std::byte* const to = &converted[i * width];
      const Bytes number = stored.subspan(i * layout().width, layout().width);
      if (is_null(i)) {
        if (!store_nan(type_.field.dtype, to)) fail_on_null(type_);
      } else if (step_->is_dictionary) {
        copy_bytes(entry_of_dictionary(i).numbers(), to);
      } else if (layout().storage == kDecimals) {
        layout().decimal.convert(number, std::endian::little, to);
      } else {
        copy_bytes(number, to);
      }
    }
    return converted;
  }

  Slice place_of_string(std::uint64_t entry) {
    if (layout().storage == kFixedStrings) return entries(entry, 1);
    if (layout().storage == kStrings) {
      const Bytes offsets = read(entries(entry, 2));
      if (offset_in(offsets, 1) < offset_in(offsets, 0)) fail_on_corruption();
      return {step_->node, 2, {offset_in(offsets, 0), offset_in(offsets, 1) - offset_in(offsets, 0)}};
    }
    constexpr std::uint32_t kLongestInView = 12;
    const Slice view = entries(entry, 1);
    const auto [size, prefix, buffer, offset] = load<std::array<std::uint32_t, 4>>(read(view));
    if (size <= kLongestInView) return {step_->node, 1, {view.extent.offset + 4, size}};
    return {step_->node, std::size_t{2} + buffer, {offset, size}};
  }

  Bytes string(std::uint64_t i) {
    if (!is_null(i)) return step_->is_dictionary ? entry_of_dictionary(i).string(0) : read(place_of_string(first_ + i));
    if (type_.field.kind != Kind::kText && type_.field.kind != Kind::kTextList) fail_on_null(type_);
    return {};
  }

  const ColumnType& type_;
  const RecordBatch& batch_;
  ReadContext& context_;
  const Step* step_ = nullptr;
  /// The range of the node's entries.
  std::uint64_t first_;
  std::uint64_t count_ = 1;
  /// For each entry of the range, or empty if none is null.
  std::span<const bool> nulls_;
  /// The length of the lists at each depth so far.
  Shape lists_;
};

}  // namespace

Value ArrowColumn::read(const RecordBatch& batch, std::uint64_t row, ReadContext& context) const {
  return CellReader(*this, batch, row, context).value(batch.limits());
}

std::optional<Shape> ArrowColumn::shape(const RecordBatch& batch, std::uint64_t row, ReadContext& context) const {
  if (type.field.kind != Kind::kArray || type.depth != 1 || type.field.shape.size() != 1) return std::nullopt;
  return CellReader(*this, batch, row, context).lists();
}

std::optional<Slice> ArrowColumn::locate(const RecordBatch& batch, std::uint64_t row, ReadContext& context) const {
  return CellReader(*this, batch, row, context).place();
}

}  // namespace dlfeed::tables
