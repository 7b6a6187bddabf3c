#include "formats/manifest/names.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "formats/manifest/vocabulary.h"
#include "formats/paths.h"

namespace dlfeed::formats::manifest {
namespace {

std::string name_by_place(std::size_t column) { return fmt::format("column{}", column + 1); }

bool holds_numbers(const StringList& column) {
  return !any_row(column, [](std::string_view cell) {
    return !is_missing_value(cell) && cell.find_first_not_of("0123456789+-.,eE") != std::string_view::npos;
  });
}

/// 0, 1, 2 and so on, as the index of a data frame.
bool counts_rows(const StringList& column) {
  std::uint64_t row = 0;
  return column.size() > 2 && !any_row(column, [&](std::string_view cell) { return parse_number(cell) != row++; });
}

class Namer {
 public:
  Namer(const Cells& cells, const Dialect& dialect, const Source& source, Warnings& warnings)
      : cells_(cells), dialect_(dialect), source_(source), warnings_(warnings), count_(cells.columns.size()) {
    const std::vector<std::string>& written = dialect.header.names;
    for (std::size_t column = 0; column < count_; ++column) {
      headers_.push_back(column < written.size() ? plain_name(written[column]) : "");
      names_.push_back(written.empty() ? name_by_place(column) : headers_.back());
      lists_files_.push_back(lists_files(column));
    }
    main_ = find_main();
    label_ = find_label();
    name_main_and_label();
    for (const auto& [name, kind] : source.kinds) kinds_[column_named(name)] = {name, kind};
  }

  ColumnChoices choose() const {
    ColumnChoices choices = {{}, main_.value_or(dialect_.path_column)};
    for (std::size_t column = 0; source_.fields.empty() && column < count_; ++column) {
      const std::string name = default_name(column);
      if (!name.empty()) choices.fields.push_back(choice(column, name, name == "label"));
      warn_of_doubt(column);
    }
    for (const std::string& stored : source_.stored_names()) {
      const auto makes_label = [&](const FieldChoice& each) { return each.stored == stored && each.name == "label"; };
      choices.fields.push_back(
          choice(column_named(stored), stored, stored == "label" || std::ranges::any_of(source_.fields, makes_label)));
    }
    return choices;
  }

 private:
  /// A caption may end in ".jpg" too, but seldom do most of them.
  bool lists_files(std::size_t column) const {
    const StringList& cells = cells_.columns[column];
    if (column == dialect_.path_column) return !is_url(cells[0]);
    if (!looks_like_path(cells[0])) return false;
    return dialect_.syntax.is_file(cells[0]) ||
           (2 * count_rows(cells, looks_like_path) > cells.size() && !names_text(headers_[column]));
  }

  template <typename Test>
  std::optional<std::size_t> find_column(Test test) const {
    for (std::size_t column = 0; column < count_; ++column) {
      if (test(column)) return column;
    }
    return std::nullopt;
  }

  bool lists_arrays(std::size_t column) const { return cells_.columns[column][0].ends_with(".npy"); }

  /// Of the columns with such files as the first has, the one that is headed "image"; else the first that its header
  /// does not call a mask; else the first.
  std::optional<std::size_t> find_main() const {
    const std::size_t first = dialect_.path_column;
    const auto may_be_main = [&](std::size_t column) {
      return lists_files_[column] && (!lists_arrays(first) || lists_arrays(column));
    };
    auto found = find_column([&](std::size_t column) { return may_be_main(column) && headers_[column] == "image"; });
    if (!found && names_annotations(headers_[first]))
      found =
          find_column([&](std::size_t column) { return may_be_main(column) && !names_annotations(headers_[column]); });
    return found || !lists_files_[first] ? found : first;
  }

  bool is_coordinate(std::size_t column) const {
    const auto is_numeric_x = [&](std::size_t other) {
      return headers_[other] == "x" && holds_numbers(cells_.columns[other]);
    };
    return headers_[column] == "y" && find_column(is_numeric_x);
  }

  bool is_unnamed_index(std::size_t column) const {
    return column == 0 && dialect_.header.names.empty() && counts_rows(cells_.columns[0]);
  }

  std::optional<std::size_t> find_label() const {
    if (const auto headed =
            find_column([&](std::size_t column) { return headers_[column] == "label" && column != main_; }))
      return headed;
    if (source_.is_image_metadata) return std::nullopt;
    std::vector<std::size_t> others;
    std::optional<std::size_t> named;
    for (std::size_t column = 0; column < count_; ++column) {
      if (lists_files_[column] || names_[column].empty() || column == dialect_.remainder_column) continue;
      others.push_back(column);
      const std::optional<std::size_t> rank = label_rank(headers_[column]);
      if (rank && !is_coordinate(column) && (!named || rank < label_rank(headers_[*named]))) named = column;
    }
    if (named || others.size() != 1) return named;
    const std::size_t only = others[0];
    const bool is_label =
        !names_no_label(headers_[only]) && !any_row(cells_.columns[only], is_url) && !is_unnamed_index(only);
    return is_label ? std::optional(only) : std::nullopt;
  }

  /// A column whose name is taken gets its number after it.
  void name_main_and_label() {
    const bool holds_arrays = main_ && (lists_arrays(*main_) || source_.manifest.suffix.ends_with("npy"));
    main_name_ = holds_arrays ? "value" : "image";
    std::set<std::string> taken;
    if (main_) taken.insert(main_name_);
    if (label_) taken.insert("label");
    for (std::size_t column = 0; column < count_; ++column) {
      std::string& name = names_[column];
      if (!name.empty() && !taken.insert(name).second) name += std::to_string(column + 1);
    }
    if (main_) names_[*main_] = main_name_;
    if (label_) names_[*label_] = "label";
  }

  /// By its header as written; else by the name that it would get, its header in any case, or its place. The name of
  /// the main field means that field, unless another column of files is headed so.
  std::size_t column_named(const std::string& name) const {
    const std::vector<std::string>& written = dialect_.header.names;
    auto found = find_column([&](std::size_t column) {
      return column < written.size() && trim(written[column]) == name && (name != main_name_ || lists_files_[column]);
    });
    if (!found) found = find_column([&](std::size_t column) { return names_[column] == name; });
    if (!found) found = find_column([&](std::size_t column) { return headers_[column] == plain_name(name); });
    if (!found) found = find_column([&](std::size_t column) { return name_by_place(column) == plain_name(name); });
    if (found && !name.empty()) return *found;
    fail<ArgumentError>("{}: there is no field '{}'. The fields are {}.", source_.name, name,
                        quoted_list(names_, std::identity()));
  }

  /// A column that `kinds` calls by its header keeps that name, unless it is the main image.
  std::string default_name(std::size_t column) const {
    const auto given = kinds_.find(column);
    if (given == kinds_.end()) return names_[column];
    const auto& [name, kind] = given->second;
    const bool is_renamed =
        column == label_ || (column == main_ && kind != FieldKind::kImage) || names_[column].empty();
    return is_renamed ? name : names_[column];
  }

  ColumnChoice choice(std::size_t column, std::string name, bool is_label) const {
    const auto given = kinds_.find(column);
    return {column,           std::move(name),
            headers_[column], given == kinds_.end() ? std::nullopt : std::optional(given->second.second),
            is_label,         lists_files_[column]};
  }

  void warn_of_doubt(std::size_t column) const {
    if (kinds_.contains(column)) return;
    const StringList& cells = cells_.columns[column];
    const bool is_index = column == 0 && holds_numbers(cells);
    if (names_[column].empty() && !cells.text.empty() && !is_index) {
      warnings_.add("{}: a column has values but no name, and is left out. `fields` can ask for it as '{}'.",
                    source_.name, name_by_place(column));
    } else if (column == dialect_.remainder_column && column != label_) {
      warnings_.add(
          "{}: its lines differ in their number of words, so the rest of each is the text '{}'. `kinds` can make that "
          "a class or several, or confirm it.",
          source_.name, names_[column]);
    } else if (!label_ && count_ == 2 && !lists_files_[column] && is_unnamed_index(column)) {
      warnings_.add(
          R"({}: its first column counts the rows, so it is no label. fields={{"image": "image", "label": "column1"}} makes it one.)",
          source_.name);
    } else if (!lists_files_[column] && !names_text(headers_[column]) &&
               2 * count_rows(cells, looks_like_path) > cells.size()) {
      warnings_.add("{}: '{}' is not read as files, because line {} has no path there. `kinds` decides.", source_.name,
                    names_[column], cells_.lines[0]);
    }
  }

  const Cells& cells_;
  const Dialect& dialect_;
  const Source& source_;
  Warnings& warnings_;
  std::size_t count_;
  /// These three have an entry for each column. One with no name is left out, as the index that pandas writes is.
  std::vector<std::string> headers_;
  std::vector<std::string> names_;
  std::vector<bool> lists_files_;
  std::optional<std::size_t> main_;
  std::string main_name_;
  std::optional<std::size_t> label_;
  /// By column: the name under which the user gave its kind, and that kind.
  std::map<std::size_t, std::pair<std::string, FieldKind>> kinds_;
};

}  // namespace

ColumnChoices choose_columns(const Cells& cells, const Dialect& dialect, const Source& source, Warnings& warnings) {
  return Namer(cells, dialect, source, warnings).choose();
}

}  // namespace dlfeed::formats::manifest
