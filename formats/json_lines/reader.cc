#include "core/limit_checks.h"
#include "formats/json_lines/contents.h"
#include "formats/json_lines/format.h"
#include "formats/table_dataset.h"

namespace dlfeed::formats::json_lines {
namespace {

class Reader final : public TableDataset {
 public:
  explicit Reader(const Source& from) : TableDataset(from) {
    Contents contents = contents_of(from);
    starts_ = std::move(contents.starts);
    add_rows(starts_.size() - 1);
    std::vector<tables::ColumnType> types(contents.columns.size());
    std::ranges::transform(contents.columns, types.begin(), &Column::type);
    for (const std::size_t position : choose_columns(types, "")) columns_.push_back(contents.columns[position]);
    set_blocks("lines", {}, from.file->size() / std::max<std::uint64_t>(size(), 1));
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    if (!context.wanted.empty()) requests.add(*source().file, extent_of(context.index));
  }

 private:
  Extent extent_of(std::uint64_t index) const { return {starts_[index], starts_[index + 1] - starts_[index]}; }

  void read_cells(ReadContext& context) const override {
    if (context.wanted.empty()) return;
    const Extent extent = extent_of(context.index);
    check_sample_bytes(extent.size, source().limits);
    const Line line(text_of(source().file->read(extent, context.scratch, context.io)), context.scratch);
    context.bytes_read += extent.size;
    for (const std::size_t field : context.wanted)
      context.values[field] = columns_[field].read(line, source().limits, context.scratch);
  }

  std::vector<std::uint64_t> starts_;
  std::vector<Column> columns_;
};

}  // namespace

StoredPtr open_reader(const Source& source) { return open_table<Reader>(source); }

}  // namespace dlfeed::formats::json_lines
