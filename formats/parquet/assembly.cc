#include "formats/parquet/assembly.h"

#include <algorithm>
#include <utility>

#include "chunks/cached_blocks.h"
#include "formats/parquet/integer_encodings.h"
#include "tables/cell_builder.h"

namespace dlfeed::formats::parquet {
namespace {

using tables::Cells;

/// Strings outside of lists need no copy.
Cells cells_of_strings(const Leaf& leaf, Page page) {
  Cells cells = {.rows = page.entries, .bytes = page.values.bytes};
  if (page.definitions.empty()) {
    cells.extents = std::move(page.values.strings);
    return cells;
  }
  cells.extents.resize(page.entries);
  if (leaf.type.field.kind != Kind::kText) cells.faults.resize(page.entries);
  for (std::size_t row = 0, value = 0; row < page.entries; ++row) {
    if (page.definitions[row] == leaf.defined) {
      cells.extents[row] = page.values.strings[value++];
    } else if (!cells.faults.empty()) {
      cells.faults[row] = tables::CellFault::kNull;
    }
  }
  return cells;
}

/// Turns levels into the lists and nulls that they stand for.
class RowAssembler {
 public:
  RowAssembler(const Leaf& leaf, const Limits& limits) : leaf_(leaf), builder_(leaf.type, limits) {}

  void add(const Page& page, std::size_t begin, std::size_t end) {
    const std::size_t depth = leaf_.item_levels.size();
    const auto repetition = [&](std::size_t entry) -> std::size_t { return depth == 0 ? 0 : page.repetitions[entry]; };
    const auto definition = [&](std::size_t entry) {
      return page.definitions.empty() ? leaf_.defined : page.definitions[entry];
    };
    std::size_t value = values_before(page, begin);
    for (std::size_t entry = begin; entry < end;) {
      start_item(repetition(entry), definition(entry));
      if (definition(entry) != leaf_.defined) {
        builder_.add_null();
        ++entry;
        continue;
      }
      std::size_t run = 1;
      while (depth != 0 && entry + run < end && repetition(entry + run) == depth &&
             definition(entry + run) == leaf_.defined)
        ++run;
      add_values(page.values, value, run);
      entry += run;
      value += run;
    }
  }

  Cells finish() && {
    if (has_row_) builder_.end_row();
    return std::move(builder_).finish();
  }

  std::size_t values_before(const Page& page, std::size_t entry) const {
    return page.definitions.empty()
               ? entry
               : std::count(page.definitions.begin(), page.definitions.begin() + entry, leaf_.defined);
  }

 private:
  /// Closes and opens lists, up to the one that the entry is an item of.
  void start_item(std::size_t repetition, std::uint8_t definition) {
    if (repetition == 0 && std::exchange(has_row_, true)) builder_.end_row();
    const std::size_t lists = std::ranges::upper_bound(leaf_.item_levels, definition) - leaf_.item_levels.begin();
    if (repetition > std::min(builder_.open_lists(), lists)) fail_on_corrupt_page();
    while (builder_.open_lists() > repetition) builder_.close_list();
    while (builder_.open_lists() < lists) builder_.open_list();
  }

  void add_values(const Values& values, std::size_t first, std::size_t count) {
    const Bytes bytes = *values.bytes;
    if (leaf_.type.field.kind == Kind::kArray) {
      const std::size_t width = size_of(leaf_.type.field.dtype);
      return builder_.add_numbers(bytes.subspan(values.start + first * width, count * width));
    }
    for (const Extent& string : std::span(values.strings).subspan(first, count))
      builder_.add_string(text_of(bytes.subspan(string.offset, string.size)));
  }

  const Leaf& leaf_;
  tables::CellBuilder builder_;
  bool has_row_ = false;
};

/// The first entry that starts a row, or the number of entries.
std::size_t first_row_start(const Page& page) {
  return std::ranges::find(page.repetitions, 0) - page.repetitions.begin();
}

/// `file_offset` is where the file holds the cells' bytes.
void leave_in_file_if_large(Cells& cells, std::optional<std::uint64_t> file_offset) {
  if (!file_offset || !cells.bytes || cells.extents.empty() || cells.bytes->size() / kLeastInPlace < cells.rows) return;
  if (chunks::BlockCache::has_room_to_spare(cells.bytes->size())) return;
  for (Extent& extent : cells.extents) extent.offset += *file_offset;
  cells.bytes = nullptr;
}

/// Finding a row then takes no look into memory.
void drop_extents_if_even(Cells& cells) {
  if (!cells.bytes || cells.extents.empty()) return;
  const Extent first = cells.extents[0];
  const auto breaks_run = [&](const Extent& one, const Extent& next) {
    return next.offset != one.end() || next.size != first.size;
  };
  if (std::ranges::adjacent_find(cells.extents, breaks_run) != cells.extents.end()) return;
  cells.start = first.offset;
  cells.width = first.size;
  cells.extents = std::vector<Extent>();
}

}  // namespace

Cells assemble_cells(const Leaf& leaf, std::vector<Page> pages, const Limits& limits) {
  const Field& field = leaf.type.field;
  Page& page = pages[0];
  const Values& values = page.values;
  std::optional<std::uint64_t> file_offset = values.file_offset;
  Cells cells;
  if (leaf.type.depth == 0 && field.kind != Kind::kArray) {
    cells = cells_of_strings(leaf, std::move(page));
  } else if (leaf.type.depth == 0 && page.definitions.empty()) {
    cells = {page.entries, values.bytes, values.start, size_of(field.dtype)};
  } else {
    RowAssembler rows(leaf, limits);
    const std::size_t skipped = rows.values_before(page, first_row_start(page));
    rows.add(page, first_row_start(page), page.entries);
    for (const Page& next : std::span(pages).subspan(1)) rows.add(next, 0, first_row_start(next));
    cells = std::move(rows).finish();
    // Nulls among the numbers, and those from further pages, would have added to the bytes.
    const std::size_t width = size_of(field.dtype);
    const bool is_verbatim = field.kind == Kind::kArray && cells.bytes->size() == (values.count - skipped) * width;
    file_offset =
        file_offset && is_verbatim ? std::optional(*file_offset + values.start + skipped * width) : std::nullopt;
  }
  leave_in_file_if_large(cells, file_offset);
  drop_extents_if_even(cells);
  return cells;
}

}  // namespace dlfeed::formats::parquet
