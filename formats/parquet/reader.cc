#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/parquet/codecs.h"
#include "formats/parquet/format.h"
#include "formats/parquet/number_rows.h"
#include "formats/table_dataset.h"

namespace dlfeed::formats::parquet {
namespace {

/// A file ends with its footer, the footer's size, and the magic.
std::string read_footer(const Source& source) {
  constexpr std::uint64_t kTailBytes = 8;
  const RandomAccessFile& file = *source.file;
  prefetch_end_if_remote(file);
  const std::string tail =
      file.size() < kMagic.size() + kTailBytes ? "" : file.read_text({file.size() - kTailBytes, kTailBytes});
  if (tail.ends_with(kMagicOfEncrypted))
    fail<SampleError>("Its footer is encrypted, and so are the names of its columns.");
  if (!tail.ends_with(kMagic))
    fail<SampleError>("It is truncated, or still being written: Parquet's footer is missing.");
  const std::uint64_t size = load<std::uint32_t>(bytes_of(tail));
  if (size > file.size() - kTailBytes - kMagic.size())
    fail<SampleError>("Its footer is corrupt: it is larger than the file.");
  check_opening_bytes("Its footer", size, source.limits);
  return file.read_text({file.size() - kTailBytes - size, size});
}

class Reader final : public TableDataset {
 public:
  explicit Reader(const Source& from) : TableDataset(from) {
    const std::string stored = read_footer(from);
    fingerprint_ = checksum(bytes_of(stored), checksum(bytes_of(from.start)));
    Footer footer = parse_footer(bytes_of(stored), from.limits);
    Leaves leaves = leaves_of(footer, from.limits);
    std::erase_if(footer.row_groups, [](const RowGroup& group) { return group.rows == 0; });
    for (const RowGroup& group : footer.row_groups) add_rows(group.rows);
    // Some writers leave the count at 0.
    if (size() != footer.rows && footer.rows != 0)
      fail<SampleError>("Its footer is corrupt: it counts {} rows, and its row groups hold {}.", footer.rows, size());

    std::vector<tables::ColumnType> types;
    types.reserve(leaves.columns.size());
    for (const Leaf& leaf : leaves.columns) types.push_back(leaf.type);
    for (const std::size_t position : choose_columns(types, leaves.features))
      columns_.emplace_back(source(), leaves.columns[position], footer.row_groups, position);
    numbers_.emplace(columns_);
    if (size() != 0) weigh_pages();
  }

  /// Reading a few samples of each file, as other formats do, would decompress a page for each.
  std::uint64_t fingerprint() const override { return fingerprint_; }

  std::string storage_of(std::size_t field) const override {
    if (size() == 0) return "";
    const Column& column = columns_[field];
    return fmt::format("pages of about {} rows, {}", rows_in_page(column), name_of(column.chunk(0).codec));
  }

 private:
  void read_cells(ReadContext& context) const override {
    const auto [group, row] = group_of(context.index);
    for (const std::size_t field : numbers_->read({group, row}, rows_in_group(group), context))
      context.values[field] = columns_[field].read({group, row}, field, context);
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    const auto [group, row] = group_of(context.index);
    const bool has_numbers = numbers_->is_cached(context.index, row);
    for (const std::size_t field : context.wanted) {
      if (!has_numbers || !numbers_->has(field)) columns_[field].locate({group, row}, context, requests);
    }
  }

  std::uint64_t rows_in_page(const Column& column) const { return divide_up(rows_in_group(0), column.count_pages(0)); }

  /// In the first row group, once it is decoded.
  std::uint64_t bytes_in_row(const Column& column) const {
    const Field& field = column.leaf().type.field;
    const ColumnChunk& chunk = column.chunk(0);
    const std::uint64_t stored = divide_up(chunk.uncompressed_bytes, rows_in_group(0));
    if (field.kind != Kind::kArray) return stored + sizeof(Extent);
    return product(std::array{divide_up(chunk.entries, rows_in_group(0))}, size_of(field.dtype));
  }

  /// The widest column that goes through the cache decides the blocks, unless it is small beside those that do not.
  void weigh_pages() {
    DecodedRows decoded;
    std::uint64_t bytes_in_place = 0;
    const Column* widest = nullptr;
    for (std::size_t field = 0; field < schema_.fields.size(); ++field) {
      const Column& column = columns_[field];
      if (column.is_read_in_place(0)) {
        bytes_in_place += bytes_in_row(column);
        continue;
      }
      decoded.all_bytes_in_row += bytes_in_row(column) * (numbers_->has(field) ? 2 : 1);
      if (widest == nullptr || bytes_in_row(column) > bytes_in_row(*widest)) widest = &column;
    }
    if (widest != nullptr) {
      decoded.column = widest->leaf().type.field.name;
      decoded.rows = rows_in_page(*widest);
      decoded.bytes_in_row = bytes_in_row(*widest);
    }
    set_blocks("pages", decoded, bytes_in_place);
  }

  std::uint64_t fingerprint_;
  std::deque<Column> columns_;
  std::optional<NumberRows> numbers_;
};

}  // namespace

StoredPtr open_reader(const Source& source) { return open_table<Reader>(source); }

}  // namespace dlfeed::formats::parquet
