#pragma once

#include "formats/listed_files.h"
#include "tables/column_type.h"

namespace dlfeed::formats {

/// The base of the readers of tables. A reader calls `add_rows` and `choose_columns`, and implements `read_cells` and
/// `locate`.
class TableDataset : public StoredDataset {
 public:
  using StoredDataset::StoredDataset;

  std::uint64_t size() const final { return group_ends_.empty() ? 0 : group_ends_.back(); }
  Blocks blocks() const final { return blocks_; }
  void read(ReadContext& context) const final;

 protected:
  /// What the reader must decode together, to get any one row of a column.
  struct DecodedRows {
    /// The column with the most bytes.
    std::string column{};
    std::uint64_t rows = 0;
    std::uint64_t bytes_in_row = 0;
    /// With the other columns that go through the cache.
    std::uint64_t all_bytes_in_row = 0;
  };

  /// Adds a row group, or a record batch.
  void add_rows(std::uint64_t rows);
  /// The group that has a row, and the row's number in it.
  std::pair<std::size_t, std::uint64_t> group_of(std::uint64_t index) const;
  std::uint64_t rows_in_group(std::size_t group) const {
    return group_ends_[group] - (group == 0 ? 0 : group_ends_[group - 1]);
  }

  /// Sets the schema, and returns the places in `all` of the columns to read. From then on a column is known by its
  /// place in the result, which for a field is its position.
  std::vector<std::size_t> choose_columns(std::span<const tables::ColumnType> all, std::string_view features);

  /// Sets the blocks, and warns if shuffled reading will be slow. `units` is what the format calls the rows that are
  /// decoded together. `bytes_in_place` are those of a row that are read by themselves.
  void set_blocks(std::string_view units, const DecodedRows& decoded, std::uint64_t bytes_in_place);

 private:
  /// As `read`, but `context` counts columns, and a binary column gives bytes.
  virtual void read_cells(ReadContext& context) const = 0;

  /// The path in its first struct of `bytes` and `path`, or else the index.
  std::string key_at(std::uint64_t index, const IoContext& io) const final;
  std::string_view path_in(std::size_t column, ReadContext context) const;
  /// A struct of `bytes` and `path` may have only its path.
  void read_cell_or_file(std::size_t field, ReadContext& context) const;

  std::vector<std::uint64_t> group_ends_;
  /// As in ChosenColumns.
  std::map<std::size_t, std::size_t> paths_;
  Blocks blocks_;
};

template <typename Reader>
StoredPtr open_table(const Source& source) {
  return with_listed_files(std::make_shared<Reader>(source), source);
}

}  // namespace dlfeed::formats
