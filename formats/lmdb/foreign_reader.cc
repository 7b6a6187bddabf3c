#include "formats/lmdb/foreign_reader.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/candidates.h"
#include "formats/lmdb/foreign_layouts.h"

namespace dlfeed::formats::lmdb {
namespace {

Tree::Visit add_to(Entries& entries, const Source& source) {
  return [&](Bytes key, Extent value) {
    source.note_entry();
    entries.keys.push_back(text_of(key));
    entries.values.push_back(value);
  };
}

class ForeignReader final : public StoredDataset {
 public:
  ForeignReader(const Source& from, const Tree& tree) : StoredDataset(from), file_(*from.file) {
    Entries entries;
    const std::vector<Tree::Database> named = tree.for_each(add_to(entries, source()));
    const auto is_meant = [&](const Tree::Database& database) {
      return from.fields.empty() ? database.entries > entries.values.size() : from.asks_for(database.name);
    };
    if (std::ranges::any_of(named, is_meant)) {
      join_databases(named, tree);
      // Whoever names databases in `fields` knows that the rest is left out.
      for (std::size_t entry = 0; from.fields.empty() && entry < entries.keys.size(); ++entry) {
        if (!is_metadata_key(entries.keys[entry])) table_.unused.push_back(entry);
      }
    } else {
      table_ = arrange(entries, from);
      if (!named.empty()) {
        warnings_.add("{} also holds the named databases {}. Name them in `fields` to read those.", from.name,
                      quoted_list(named, [](const Tree::Database& database) { return database.name; }));
      }
    }
    warn_of_what_is_left_out(entries);
    for (const Column& column : table_.columns) schema_.fields.push_back(column.field);
  }

  std::uint64_t size() const override { return table_.keys.size(); }
  std::string format() const override { return fmt::format("LMDB ({})", table_.layout); }
  Blocks blocks() const override { return plain_blocks(size(), file_.size()); }

  std::string key_at(std::uint64_t index, const IoContext& /*io*/) const override {
    return std::string(table_.keys[index]);
  }

  void read(ReadContext& context) const override {
    // Caffe's two fields share one record.
    std::optional<std::uint64_t> offset;
    Bytes stored;
    for (const std::size_t field : context.wanted) {
      const Column& column = table_.columns[field];
      const Extent extent = column.values[context.index];
      if (extent.offset == kNoValue.offset) fail<SampleError>("LMDB has no key for its field '{}'.", column.field.name);
      if (std::exchange(offset, extent.offset) != extent.offset) {
        check_sample_bytes(extent.size, source().limits);
        stored = file_.read(extent, context.scratch, context.io);
        context.bytes_read += extent.size;
      }
      context.values[field] = column.decode != nullptr ? column.decode(stored, column.field, context.scratch)
                                                       : string_value(column.field.kind, stored);
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) requests.add(file_, table_.columns[field].values[context.index]);
  }

 private:
  void warn_of_what_is_left_out(const Entries& entries) {
    if (!table_.more_fields.empty() && source().fields.empty()) {
      warnings_.add(
          "{} also has keys for {} more field(s), which are left out: {}. Name them in `fields` to read those.",
          source().name, table_.more_fields.size(), quoted_list(table_.more_fields, std::identity()));
    }
    if (!table_.unused.empty()) {
      warnings_.add(
          "{} has {} key(s) that are no part of its {} samples, such as '{}'. They are left out. The layout is taken "
          "to be '{}', and `layout` can name another.",
          source().name, table_.unused.size(), size(), entries.keys[table_.unused[0]], table_.layout);
    }
  }

  /// Each named database is a field, and they share their keys.
  void join_databases(const std::vector<Tree::Database>& named, const Tree& tree) {
    std::vector<Candidate> candidates;
    candidates.reserve(named.size());
    for (const Tree::Database& database : named)
      candidates.push_back({database.name, database.entries, fmt::format("a database of {} values", database.entries)});
    for (const std::string& name :
         source().fields.empty() ? choose_candidates(candidates, source(), warnings_) : source().stored_names()) {
      const auto database = std::ranges::find(named, name, &Tree::Database::name);
      if (database == named.end())
        fail<ArgumentError>("{}: there is no database '{}'. It holds:{}", source().name, name,
                            list_candidates(candidates));
      Entries entries;
      tree.for_each(add_to(entries, source()), *database);
      if (table_.columns.empty()) table_.keys = entries.keys;
      if (entries.keys.text != table_.keys.text || entries.keys.ends != table_.keys.ends) {
        fail<SampleError>(
            "The databases '{}' and '{}' have different keys, so they cannot be the fields of one dataset.",
            table_.columns[0].field.name, name);
      }
      if (table_.keys.size() * (table_.columns.size() + 1) > file_.size())
        fail<SampleError>("LMDB's pages are corrupt: its databases hold more values than the file has room for.");
      const bool are_images =
          source().layout.empty() ? holds_images(entries.values, source()) : source().layout == "images";
      table_.columns.push_back({{name, are_images ? Kind::kImage : Kind::kBytes}, std::move(entries.values)});
    }
  }

  const RandomAccessFile& file_;
  Table table_;
};

}  // namespace

StoredPtr open_foreign(const Source& source, const Tree& tree) { return std::make_shared<ForeignReader>(source, tree); }

}  // namespace dlfeed::formats::lmdb
