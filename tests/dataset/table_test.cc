#include "tables/arrow_abi.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

/// A table of one column `x`, in two record batches that are slices of one array. It counts its structs that are alive.
struct TwoBatches {
  template <typename Struct>
  static void release(Struct* given) {
    --static_cast<TwoBatches*>(given->private_data)->alive;
    given->release = nullptr;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* schema) {
    auto* const self = static_cast<TwoBatches*>(stream->private_data);
    ++self->alive;
    *schema = {"+s", "", nullptr, 0, 1, &self->fields, nullptr, release<ArrowSchema>, self};
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* batch) {
    auto* const self = static_cast<TwoBatches*>(stream->private_data);
    *batch = {};
    if (self->next_row == 4) return 0;
    ++self->alive;
    *batch = {2, 0, self->next_row, 1, 1, self->buffers.data(), &self->columns, nullptr, release<ArrowArray>, self};
    self->next_row += 2;
    return 0;
  }

  int alive = 1;
  std::int64_t next_row = 0;
  std::array<std::int64_t, 4> values = {7, 5, 3, 1};
  std::array<const void*, 2> buffers = {nullptr, values.data()};
  ArrowSchema field = {"l", "x", nullptr, 0, 0, nullptr, nullptr, nullptr, nullptr};
  ArrowSchema* fields = &field;
  ArrowArray column = {4, 0, 0, 2, 0, buffers.data(), nullptr, nullptr, nullptr, nullptr};
  ArrowArray* columns = &column;
  ArrowArrayStream stream = {get_schema, get_next, nullptr, release<ArrowArrayStream>, this};
};

}  // namespace

TEST_CASE("a table's record batches live as long as its dataset, and no longer") {
  TwoBatches table;
  DatasetPtr dataset = from_table(&table.stream);
  CHECK(table.alive == 2);
  const Tensor column = dataset->column("x");
  CHECK(std::ranges::equal(column.as<std::int64_t>(), table.values));
  dataset.reset();
  CHECK(table.alive == 0);
}

TEST_CASE("a table that is refused is released") {
  TwoBatches table;
  CHECK(has(message_of<ArgumentError>([&] { from_table(&table.stream, {.fields = {"y"}}); }), "no column 'y'"));
  CHECK(table.alive == 0);
}

TEST_CASE("a list of text is a JSON array, also after it has been stored") {
  const TemporaryFolder folder;
  Scratch scratch;
  const std::vector<std::string_view> items = {"a \"b\"", "", "\n"};
  Writer writer(folder / "a.lmdb");
  writer.write({{"tags", text_list(items, scratch)}});
  writer.commit();
  const std::string stored = open(folder / "a.lmdb")->string_column("tags").at(0);
  CHECK(stored == R"(["a \"b\"","","\n"])");
  CHECK(std::ranges::equal(items_of_text_list(stored), items));
}
