#include "formats/manifest/format.h"

#include <algorithm>
#include <deque>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/text.h"
#include "formats/manifest/columns.h"
#include "formats/manifest/text.h"
#include "formats/paths.h"
#include "formats/with_file_columns.h"

namespace dlfeed::formats::manifest {
namespace {

/// A large file of some other text is refused before it is read whole.
Dialect dialect_of(const Source& source, FileSearch& search, Warnings& warnings) {
  constexpr std::uint64_t kStartBytes = std::uint64_t{256} << 10;
  const std::string start =
      read_text(source, 2 * std::min(source.limits.line_bytes, source.file->size()) + kStartBytes);
  if (std::optional<Dialect> dialect = find_dialect(start, source, search, warnings)) return std::move(*dialect);
  fail(
      "{} is not a dataset that dlfeed knows. It is text, but no manifest: none of its columns names files in {}{}. "
      "`root`, `suffix`, `separator` and `encoding` say where they are, and how it is written.",
      source.name, search.expected().folder.string(), source.manifest.root.empty() ? ", or in a folder beside it" : "");
}

/// Where the column's files are. Empty if its values are the cells themselves.
std::optional<Location> location_of_files(const StringList& cells, const ColumnChoice& choice, FileSearch& search) {
  const FieldKind kind = choice.kind.value_or(choice.lists_files ? FieldKind::kImage : FieldKind::kText);
  if (kind == FieldKind::kText || kind == FieldKind::kClass || kind == FieldKind::kClasses) return std::nullopt;
  if (kind == FieldKind::kArray && !choice.lists_files && !cells[0].ends_with(".npy")) return std::nullopt;
  Location location = search.location_of(cells);
  const bool may_be_plain_bytes = kind == FieldKind::kBytes && !choice.lists_files;
  const auto is_name_with_extension = [](std::string_view cell) { return cell.find('.') != std::string_view::npos; };
  if (may_be_plain_bytes && !(is_name_with_extension(cells[0]) && search.holds(location, cells[0])))
    return std::nullopt;
  return location;
}

class Reader final : public WithFileColumns<StoredDataset> {
 public:
  explicit Reader(const Source& from) : WithFileColumns(from) {
    traits_ = {.has_listed_labels = true,
               .follows_kinds = true,
               .is_wholly_hashed = true,
               .has_file_per_sample = true,
               .may_have_missing_values = true};
    FileSearch search(from);
    const Dialect dialect = dialect_of(from, search, warnings_);
    Cells cells(read_text(from, from.file->size()), dialect, from, warnings_);
    const ColumnChoices choices = choose_columns(cells, dialect, from, warnings_);
    bool has_guessed_encoding = !std::ranges::all_of(dialect.header.names, is_utf8);
    for (const ColumnChoice& choice : choices.fields) {
      const StringList& column = cells.columns[choice.column];
      if (std::optional<Location> location = location_of_files(column, choice, search)) {
        const auto& files = std::get<FileColumn>(columns_.emplace_back(
            std::in_place_type<FileColumn>,
            FileColumn::Listed{column, choice.name, choice.kind, std::move(*location), cells.lines}, source()));
        schema_.fields.push_back(files.field());
        has_guessed_encoding |= !files.is_verbatim();
      } else {
        add(read_column(cells, choice, dialect, from, warnings_));
        has_guessed_encoding |= any_row(column, std::not_fn(is_utf8));
      }
    }
    choose_class_field(choices.fields);
    if (has_guessed_encoding || is_unmarked_utf16(from)) {
      warnings_.add("{} is not UTF-8, and is read as {}, which may garble it. Name its `encoding`.", from.name,
                    has_guessed_encoding ? "Windows-1252" : "UTF-16");
    }
    for (std::size_t row = 0; row < cells.rows(); ++row)
      keys_.push_back(with_slashes(trim(cells.columns[choices.key_column][row])));
    lines_ = std::move(cells.lines);
  }

  std::uint64_t size() const override { return lines_.size(); }

  std::uint64_t fingerprint() const override {
    std::uint64_t all = StoredDataset::fingerprint();
    for (const auto& column : columns_)
      all = checksum(std::visit([](const auto& each) { return each.content(); }, column), all);
    return all;
  }

  std::string key_at(std::uint64_t index, const IoContext& /*io*/) const override { return std::string(keys_[index]); }
  std::string describe(std::uint64_t index) const override {
    const std::string name = key(index);
    return describe_sample(source().name, index, fmt::format("line {}, {}", lines_[index], name));
  }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) {
      const auto* files = std::get_if<FileColumn>(&columns_[field]);
      context.values[field] = files != nullptr
                                  ? files->read(context)
                                  : std::get<Column>(columns_[field]).value(context.index, context.scratch);
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) {
      if (const auto* files = std::get_if<FileColumn>(&columns_[field])) files->locate(context, requests);
    }
  }

 private:
  const FileColumn* files_of(std::size_t field) const override { return std::get_if<FileColumn>(&columns_[field]); }

  void add(Column column) {
    schema_.fields.push_back(column.field);
    columns_.emplace_back(std::move(column));
  }

  /// A schema has one list of classes: the label's, or else that of the first field that has any.
  void choose_class_field(const std::vector<ColumnChoice>& choices) {
    std::vector<const Column*> with_classes;
    for (std::size_t field = 0; field < columns_.size(); ++field) {
      const auto* column = std::get_if<Column>(&columns_[field]);
      if (column == nullptr || column->classes.empty()) continue;
      const bool comes_first =
          choices[field].is_label && (with_classes.empty() || with_classes[0]->field.name == "label");
      with_classes.insert(comes_first ? with_classes.begin() : with_classes.end(), column);
    }
    if (with_classes.empty()) return;
    traits_.class_field = with_classes[0]->field.name;
    schema_.classes = with_classes[0]->classes;
    if (with_classes.size() == 1) return;
    const std::string doubt = fmt::format(
        "{}: `classes` names those of '{}'. '{}' is numbered by its own sorted names, which differ from file to file.",
        source().name, traits_.class_field, with_classes[1]->field.name);
    if (source().is_one_of_several) fail<ArgumentError>("{} Make it text, or open one manifest.", doubt);
    warnings_.add("{}", doubt);
  }

  std::vector<std::uint64_t> lines_;
  StringList keys_;
  /// A deque, because the read-ahead keeps pointers into a FileColumn.
  std::deque<std::variant<Column, FileColumn>> columns_;
};

}  // namespace

const Format kFormat = {
    .name = "a manifest",
    .recognises =
        [](const Source& source) {
          return is_text(source.start) || (!source.start.empty() && !source.manifest.encoding.empty());
        },
    .open = [](const Source& source) -> StoredPtr { return std::make_shared<Reader>(source); },
    .takes_root = true,
    .takes_dialect = true,
};

}  // namespace dlfeed::formats::manifest
