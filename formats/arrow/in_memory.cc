#include "formats/arrow/in_memory.h"

#include <utility>

#include "core/fail.h"
#include "formats/table_dataset.h"
#include "tables/arrow_column.h"

namespace dlfeed::formats::arrow {
namespace {

/// Calls a struct's own `release`, if it has been filled.
template <typename Struct>
std::shared_ptr<Struct> make_released() {
  return {new Struct(), [](Struct* owned) {
            if (owned->release != nullptr) owned->release(owned);
            delete owned;
          }};
}

/// A count of pairs, and then each key and each value after its length.
void import_metadata(const char* next, tables::ArrowField& field) {
  const auto take = [&](std::size_t size) { return std::string_view(std::exchange(next, next + size), size); };
  const auto take_count = [&] { return load<std::uint32_t>(bytes_of(take(4))); };
  for (std::uint32_t pairs = next == nullptr ? 0 : take_count(); pairs != 0; --pairs) {
    const std::string_view key = take(take_count());
    field.metadata.emplace(key, take(take_count()));
  }
}

tables::ArrowField import_field(const ArrowSchema& schema, std::size_t depth, tables::SchemaLimits& counted) {
  counted.count_field(depth, schema.n_children == 0 && schema.dictionary == nullptr);
  tables::ArrowField field = {schema.name != nullptr ? schema.name : "", schema.format};
  import_metadata(schema.metadata, field);
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    field.children.push_back(import_field(*child, depth + 1, counted));
  if (schema.dictionary != nullptr) {
    field.dictionary_id = 0;
    field.children = {import_field(*schema.dictionary, depth + 1, counted)};
  }
  return field;
}

class MemoryBatch final : public tables::RecordBatch {
 public:
  MemoryBatch(std::shared_ptr<const ArrowArray> root, const Limits& limits) : root_(std::move(root)), limits_(limits) {
    add_nodes(*root_);
  }

  std::size_t count_nodes() const { return nodes_.size(); }
  const Limits& limits() const override { return limits_; }

  Node node(std::size_t number) const override {
    const ArrowArray& array = *nodes_[number];
    return {static_cast<std::uint64_t>(array.length), static_cast<std::uint64_t>(array.offset),
            array.null_count != 0 && array.buffers[0] != nullptr};
  }

  Bytes read(const Slice& slice, ReadContext& /*context*/) const override {
    return {static_cast<const std::byte*>(nodes_[slice.node]->buffers[slice.buffer]) + slice.extent.offset,
            slice.extent.size};
  }

 private:
  void add_nodes(const ArrowArray& array) {
    nodes_.push_back(&array);
    if (array.dictionary != nullptr) return add_nodes(*array.dictionary);
    for (const ArrowArray* child : std::span(array.children, array.n_children)) add_nodes(*child);
  }

  std::shared_ptr<const ArrowArray> root_;
  std::vector<const ArrowArray*> nodes_;
  const Limits& limits_;
};

class MemoryReader final : public TableDataset {
 public:
  MemoryReader(const Source& from, MemoryTable table) : TableDataset(from) {
    if (table.schema.format != "+s")
      fail<ArgumentError>("It is a single column, and no table. Put it in one, under a name.");
    for (std::shared_ptr<const ArrowArray>& batch : table.batches) {
      add_rows(static_cast<std::uint64_t>(batch->length));
      if (batches_.emplace_back(std::move(batch), source().limits).count_nodes() != table.schema.count_nodes())
        fail<ArgumentError>("One of its record batches does not fit its schema.");
    }
    const std::vector<tables::ArrowColumn> all = tables::columns_of(table.schema);
    std::vector<tables::ColumnType> types(all.size());
    std::ranges::transform(all, types.begin(), &tables::ArrowColumn::type);
    for (const std::size_t position : choose_columns(types, table.schema.metadata_at("huggingface")))
      columns_.push_back(all[position]);
  }

 private:
  void read_cells(ReadContext& context) const override {
    const auto [number, row] = group_of(context.index);
    for (const std::size_t field : context.wanted)
      context.values[field] = columns_[field].read(batches_[number], row, context);
  }

  std::vector<MemoryBatch> batches_;
  std::vector<tables::ArrowColumn> columns_;
};

}  // namespace

MemoryTable MemoryTable::from_stream(ArrowArrayStream& stream, const Limits& limits) {
  const auto check = [&](int code) {
    if (code == 0) return;
    const char* const cause = stream.get_last_error(&stream);
    fail("The table cannot be read: {}", cause != nullptr ? cause : system_message(code));
  };
  const auto schema = make_released<ArrowSchema>();
  check(stream.get_schema(&stream, schema.get()));
  tables::SchemaLimits counted(limits);
  MemoryTable table = {import_field(*schema, 0, counted), {}};
  while (true) {
    const auto batch = make_released<ArrowArray>();
    check(stream.get_next(&stream, batch.get()));
    if (batch->release == nullptr) return table;
    table.batches.push_back(batch);
  }
}

StoredPtr open_in_memory(const Source& source, MemoryTable table) {
  return with_listed_files(std::make_shared<MemoryReader>(source, std::move(table)), source);
}

}  // namespace dlfeed::formats::arrow
