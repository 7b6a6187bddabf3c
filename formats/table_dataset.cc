#include "formats/table_dataset.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/fields.h"
#include "core/missing_value.h"
#include "core/text.h"
#include "formats/table_columns.h"

namespace dlfeed::formats {

void TableDataset::add_rows(std::uint64_t rows) {
  if (!fits(size(), rows, std::uint64_t{1} << 62)) fail<SampleError>("It is corrupt: it claims {} more rows.", rows);
  group_ends_.push_back(size() + rows);
}

std::pair<std::size_t, std::uint64_t> TableDataset::group_of(std::uint64_t index) const {
  const std::size_t group = std::ranges::upper_bound(group_ends_, index) - group_ends_.begin();
  return {group, index - (group == 0 ? 0 : group_ends_[group - 1])};
}

std::vector<std::size_t> TableDataset::choose_columns(std::span<const tables::ColumnType> all,
                                                      std::string_view features) {
  ChosenColumns chosen(all, features, source(), warnings_);
  schema_ = std::move(chosen.schema);
  paths_ = std::move(chosen.paths);
  traits_.class_field = std::move(chosen.class_field);
  traits_.may_have_missing_values = true;
  traits_.table = {std::move(chosen.kinds), std::move(chosen.possible_images)};
  return std::move(chosen.positions);
}

void TableDataset::set_blocks(std::string_view units, const DecodedRows& decoded, std::uint64_t bytes_in_place) {
  // Such as the labels and names beside photos.
  constexpr std::uint64_t kNegligibleShare = 16;
  if (decoded.rows < 2 || decoded.all_bytes_in_row < bytes_in_place / kNegligibleShare) {
    blocks_ = plain_blocks(1, bytes_in_place + decoded.all_bytes_in_row);
    return;
  }
  const auto bytes_in = [&](std::uint64_t row_bytes) { return product(std::array{decoded.rows}, row_bytes); };
  blocks_ = costly_blocks(decoded.rows, std::min(bytes_in(decoded.all_bytes_in_row), source().limits.sample_bytes));
  // The cache soon holds all of a table whose rows are few and narrow.
  constexpr std::uint64_t kNarrowRow = 512;
  constexpr std::uint64_t kSmallTable = std::uint64_t{64} << 20;
  if (decoded.bytes_in_row <= kNarrowRow && product(std::array{size()}, decoded.all_bytes_in_row) <= kSmallTable)
    return;
  if (!is_costly_to_shuffle(decoded.rows, bytes_in(decoded.bytes_in_row))) return;
  warnings_.add(
      Warnings::Topic::kSpeed,
      "{0}: the {1} of '{2}' span about {3} samples. Shuffled reading decompresses {4} to get one of them, unless "
      "the chunk cache holds them. Rewrite it with `dl-convert {0} NEW.lmdb`, or shuffle it with dlfeed.BlockSampler.",
      source().name, units, decoded.column, decoded.rows, size_text(bytes_in(decoded.bytes_in_row)));
}

std::string_view TableDataset::path_in(std::size_t column, ReadContext context) const {
  context.wanted = {&column, 1};
  context.values = context.scratch.allocate<Value>(column + 1);
  context.rooms = {};
  read_cells(context);
  return context.values[column].as_text();
}

void TableDataset::read_cell_or_file(std::size_t field, ReadContext& context) const try {
  ReadContext of_field = context;
  of_field.wanted = {&field, 1};
  read_cells(of_field);
  context.bytes_read = of_field.bytes_read;
} catch (const MissingValue&) {
  const std::string_view path = paths_.contains(field) ? path_in(paths_.at(field), context) : "";
  if (path.empty()) throw;
  const WholeFile file = {source().file_system.get(), source().path.parent_path() / path, source().limits.sample_bytes};
  context.values[field] = Value::bytes(file.read(context.scratch, context.io));
  context.bytes_read += context.values[field].data().size();
}

void TableDataset::read(ReadContext& context) const {
  try {
    read_cells(context);
  } catch (const MissingValue&) {
    if (paths_.empty()) throw;
    for (const std::size_t field : context.wanted) read_cell_or_file(field, context);
  }
  for (const std::size_t field : context.wanted) {
    if (schema_.fields[field].kind == Kind::kImage) context.values[field] = Value::image(context.values[field].data());
  }
}

std::string TableDataset::key_at(std::uint64_t index, const IoContext& io) const {
  if (paths_.empty()) return std::to_string(index);
  thread_local Scratch scratch;
  scratch.reset();
  const std::string_view path =
      path_in(paths_.begin()->second, {.index = index, .wanted = {}, .values = {}, .scratch = scratch, .io = io});
  return path.empty() ? std::to_string(index) : std::string(path);
}

}  // namespace dlfeed::formats
