#include "formats/json_lines/format.h"

#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/json_lines/contents.h"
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

/// A manifest's first path may start with a brace, but not with a quote after that.
bool starts_with_object(const Source& source) {
  std::string_view start = source.start;
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  start = trim(start);
  return start.starts_with('{') && (trim(start.substr(1)).starts_with('"') || trim(start.substr(1)).starts_with('}'));
}

}  // namespace

const Format kFormat = {
    .name = "JSON Lines",
    .recognises = starts_with_object,
    .open = open_table<Reader>,
    .takes_root = true,
};

}  // namespace dlfeed::formats::json_lines
