#include "formats/listed_files.h"

#include <algorithm>
#include <deque>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "formats/paths.h"
#include "formats/stored_view.h"
#include "formats/with_file_columns.h"

namespace dlfeed::formats {
namespace {

/// In the metadata of Hugging Face's image folders, `mask_file_name` lists the files of the field `mask`.
constexpr std::string_view kFileNameEnding = "_file_name";

/// To look into every column would decompress a page of each, in every shard.
bool is_named_like_paths(std::string_view column) {
  const std::string name = ascii_lower(column);
  const auto is_in_name = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return std::ranges::any_of(std::array{"file", "path", "image", "img", "mask", "photo"}, is_in_name);
}

/// The first `rows` cells of a field of text or integers.
StringList cells_as_text(const Dataset& table, std::size_t field, std::uint64_t rows) {
  StringList cells;
  std::vector<Value> values(table.schema().fields.size());
  Scratch scratch;
  for (std::uint64_t row = 0; row < std::min(rows, table.size()); ++row, scratch.reset()) {
    ReadContext context = {row, {&field, 1}, values, scratch};
    table.read(context);
    const Value& cell = values[field];
    cell.kind() == Kind::kText ? cells.push_back(cell.as_text())
                               : cells.push_back(std::to_string(whole_number_in(cell)));
  }
  return cells;
}

struct ListingField {
  std::size_t position;
  Location location;
  std::optional<FieldKind> kind;
};

/// Those that `kinds` names, and in a table with no images those whose first cells name files.
std::vector<ListingField> find_listing_fields(const StoredDataset& table, const Source& source, Warnings& warnings) {
  constexpr std::uint64_t kFirstRows = 30;
  const std::vector<Field>& fields = table.schema().fields;
  const bool is_told = source.manifest != ManifestOptions();
  const bool may_guess = is_told || (std::ranges::count(fields, Kind::kImage, &Field::kind) == 0 &&
                                     table.traits().table->possible_images.empty());
  FileSearch search(source);
  std::vector<ListingField> found;
  for (std::size_t position = 0; position < fields.size() && table.size() != 0; ++position) {
    const Field& field = fields[position];
    const auto given = source.kinds.find(field.name);
    if (given != source.kinds.end()) {
      const FieldKind kind = given->second;
      const bool is_listing = field.kind == Kind::kText
                                  ? kind == FieldKind::kImage || kind == FieldKind::kPath || kind == FieldKind::kArray
                                  : is_whole_number(field) && (kind == FieldKind::kImage || kind == FieldKind::kPath);
      if (is_listing) found.push_back({position, search.location_of(cells_as_text(table, position, kFirstRows)), kind});
      continue;
    }
    if (field.kind != Kind::kText || !may_guess || !(is_told || !source.file || is_named_like_paths(field.name)))
      continue;
    const StringList cells = cells_as_text(table, position, kFirstRows);
    if (!looks_like_path(cells[0]) && (source.manifest.suffix.empty() || !found.empty())) continue;
    Location location = search.location_of(cells);
    bool has_files = false;
    for (std::size_t row = 0; row < cells.size() && !has_files; ++row) has_files = search.holds(location, cells[row]);
    if (has_files) {
      found.push_back({position, std::move(location), std::nullopt});
    } else if (looks_like_path(cells[0])) {
      warnings.add(
          R"({}: '{}' is read as text, because there is no file '{}' in {}. `root` says where its files are, and the kind "text" confirms it.)",
          source.name, field.name, cells[0], location.folder.string());
    }
  }
  if (found.empty() && is_told && table.size() != 0)
    fail<ArgumentError>(R"({}: no column names files in {}. `kinds` can say which does, as "image".)", source.name,
                        search.expected().folder.string());
  return found;
}

class TableWithFiles final : public WithFileColumns<StoredView> {
 public:
  TableWithFiles(StoredPtr table, const Source& from, const std::vector<ListingField>& listing, const Warnings& doubts)
      : WithFileColumns(std::move(table), from), files_of_field_(schema_.fields.size()) {
    warnings_.add(doubts);
    std::map<std::string, FieldKind>& kinds = traits_.table->kinds;
    for (const auto& [position, location, kind] : listing) {
      Field& field = schema_.fields[position];
      kinds.erase(field.name);
      const StringList cells = cells_as_text(*whole_, position, size());
      files_of_field_[position] =
          &columns_.emplace_back(FileColumn::Listed{cells, field.name, kind, location}, source());
      field = columns_.back().field();
      if (field.kind == Kind::kImage) rename(field);
    }
    traits_.has_file_per_sample = traits_.table->words_are_classes = !listing.empty();
  }

  Blocks blocks() const override { return columns_.empty() ? whole_->blocks() : Blocks(); }

  std::uint64_t fingerprint() const override {
    std::uint64_t all = whole_->fingerprint();
    for (const FileColumn& column : columns_) all = checksum(column.content(), all);
    return all;
  }

  void read(ReadContext& context) const override {
    ReadContext inner = without_files(context);
    whole_->read(inner);
    context.bytes_read = inner.bytes_read;
    for (const std::size_t field : context.wanted) {
      if (files_of_field_[field] != nullptr) context.values[field] = files_of_field_[field]->read(context);
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) {
      if (files_of_field_[field] != nullptr) files_of_field_[field]->locate(context, requests);
    }
    ReadContext inner = without_files(context);
    whole_->locate(inner, requests);
  }

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const override {
    return files_of(field) != nullptr ? FieldOrigin{this, field, index, 1}
                                      : whole_->origin_of_field(field, index, samples);
  }

 private:
  const FileColumn* files_of(std::size_t field) const override { return files_of_field_[field]; }

  /// A field that `fields` asks for by its column's name keeps that.
  void rename(Field& field) {
    const bool names_field = field.name.ends_with(kFileNameEnding);
    const std::string name = names_field ? field.name.substr(0, field.name.size() - kFileNameEnding.size()) : "image";
    if (!name.empty() && !schema_.find(name) && !source().asks_for(field.name)) field.name = name;
  }

  ReadContext without_files(ReadContext context) const {
    const std::span<std::size_t> wanted = context.scratch.allocate<std::size_t>(context.wanted.size());
    const auto is_in_table = [&](std::size_t field) { return files_of_field_[field] == nullptr; };
    context.wanted = std::span(wanted.begin(), std::ranges::copy_if(context.wanted, wanted.begin(), is_in_table).out);
    return context;
  }

  std::string key_at(std::uint64_t index, const IoContext& io) const override {
    return columns_.empty() ? whole_->read_key(index, io) : std::string(columns_[0].name_at(index));
  }

  /// A deque, because the read-ahead keeps pointers into a FileColumn.
  std::deque<FileColumn> columns_;
  /// Null for a field whose values are the table's own.
  std::vector<const FileColumn*> files_of_field_;
};

}  // namespace

bool could_list_files_as(const Field& field, std::string_view name) {
  return field.kind == Kind::kText && (name == "image" || field.name == std::string(name).append(kFileNameEnding));
}

StoredPtr with_listed_files(StoredPtr table, const Source& source) {
  Warnings doubts;
  const std::vector<ListingField> listing = find_listing_fields(*table, source, doubts);
  if (listing.empty() && doubts.entries().empty()) return table;
  return std::make_shared<TableWithFiles>(std::move(table), source, listing, doubts);
}

}  // namespace dlfeed::formats
