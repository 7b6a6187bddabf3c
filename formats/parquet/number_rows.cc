#include "formats/parquet/number_rows.h"

#include <algorithm>

namespace dlfeed::formats::parquet {
namespace {

/// With fewer, the copy would cost more than it saves.
constexpr std::size_t kFewestColumns = 4;
constexpr std::size_t kBandBytes = std::size_t{256} << 10;

bool holds_single_numbers(const Column& column) {
  return column.leaf().type.field.kind == Kind::kArray && column.leaf().type.depth == 0;
}

template <std::size_t kWidth>
void spread(const std::byte* from, std::size_t count, std::byte* to, std::size_t stride) {
  for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * stride, from + i * kWidth, kWidth);
}

/// Copies `count` numbers from `first` on, to every `stride` bytes. False if any has no value.
bool copy_numbers(const Column& column, RowPlace first, std::uint64_t count, std::byte* to, std::size_t stride,
                  ReadContext& context) try {
  for (const std::uint64_t end = first.row + count; first.row < end;) {
    const auto [cells, first_row] = column.cells_with(first, context);
    if (!cells->faults.empty()) return false;
    const std::size_t rows = std::min(end, first_row + cells->rows) - first.row;
    const auto copy = cells->width == 8   ? spread<8>
                      : cells->width == 4 ? spread<4>
                      : cells->width == 2 ? spread<2>
                                          : spread<1>;
    copy(cells->bytes->data() + cells->extent_of(first.row - first_row).offset, rows, to, stride);
    first.row += rows;
    to += rows * stride;
  }
  return true;
} catch (const SampleError&) {
  return false;
}

}  // namespace

NumberRows::NumberRows(const std::deque<Column>& columns) : columns_(columns), offsets_(columns.size()) {
  if (static_cast<std::size_t>(std::ranges::count_if(columns, holds_single_numbers)) < kFewestColumns) return;
  for (std::size_t field = 0; field < columns.size(); ++field) {
    if (!holds_single_numbers(columns[field])) continue;
    const std::size_t width = size_of(columns[field].leaf().type.field.dtype);
    offsets_[field] = round_up(row_bytes_, width);
    row_bytes_ = *offsets_[field] + width;
  }
  band_rows_ = std::bit_ceil(kBandBytes / row_bytes_);
}

NumberRows::Band NumberRows::make_band(RowPlace first, std::uint64_t rows, ReadContext& context) const {
  Band band = {std::vector<std::byte>(rows * row_bytes_), std::vector<std::uint8_t>(columns_.size())};
  for (std::size_t field = 0; field < columns_.size(); ++field) {
    band.has_field[field] =
        has(field) && copy_numbers(columns_[field], first, rows, &band.rows[*offsets_[field]], row_bytes_, context);
  }
  return band;
}

std::span<const std::size_t> NumberRows::read(RowPlace place, std::uint64_t rows_in_group, ReadContext& context) const {
  if (row_bytes_ == 0 || context.wanted.size() < kFewestColumns) return context.wanted;
  const std::uint64_t row = place.row % band_rows_;
  const RowPlace first = {place.group, place.row - row};
  const auto load = [&] { return make_band(first, std::min(band_rows_, rows_in_group - first.row), context); };
  const auto band = bands_.get(context.index - row, /*wait=*/true, load, context.io);
  const std::span<std::byte> numbers = context.scratch.allocate(row_bytes_);
  copy_bytes(Bytes(band->rows).subspan(row * row_bytes_, row_bytes_), numbers.data());

  const std::span<std::size_t> left = context.scratch.allocate<std::size_t>(context.wanted.size());
  std::size_t count = 0;
  for (const std::size_t field : context.wanted) {
    if (band->has_field[field] == 0) {
      left[count++] = field;
      continue;
    }
    const DType dtype = columns_[field].leaf().type.field.dtype;
    context.values[field] = Value::array(dtype, {}, numbers.subspan(*offsets_[field], size_of(dtype)));
  }
  return left.first(count);
}

}  // namespace dlfeed::formats::parquet
