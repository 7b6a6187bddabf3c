#include "formats/manifest/columns.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "core/encoding.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"

namespace dlfeed::formats::manifest {
namespace {

// The first of these that the header has is the label.
constexpr std::array<std::string_view, 12> kLabelNames = {"label",      "labels",     "class",       "target",
                                                          "category",   "y",          "class_id",    "label_id",
                                                          "class_name", "label_name", "category_id", "cls"};
// The only column beside the paths is the label too, unless it has one of these names.
constexpr std::array<std::string_view, 10> kOtherNames = {"id",          "index",  "caption",  "text",       "title",
                                                          "description", "prompt", "sentence", "transcript", "split"};
constexpr std::array<std::string_view, 9> kGaps = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"};

/// In lower case, with `_` between words.
std::string plain_name(std::string_view header) {
  std::string name = ascii_lower(as_utf8(header));
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '@' || letter == '\n'; }, '_');
  return name.erase(0, name.find_first_not_of("_#"));
}

bool is_gap(std::string_view cell) { return cell.size() <= 4 && std::ranges::count(kGaps, ascii_lower(cell)) != 0; }

std::string class_name(std::string_view cell) { return composed(as_utf8(cell)); }

class TableReader {
 public:
  TableReader(std::string_view text, const Dialect& dialect, const Source& source, Warnings& warnings)
      : dialect_(dialect), source_(source), warnings_(warnings) {
    RowReader reader(text, dialect.separator, source.limits);
    for (Row row; reader.next(row);) {
      const bool is_comment = row[0].starts_with('#') && !looks_like_path(row[dialect.path_column]);
      if (row.line < dialect.first_line || is_comment) continue;
      if (cells_.empty()) make_columns(row, text);
      add_row(row);
    }
    if (cells_.empty()) fail<SampleError>("It lists no samples: a line that starts with '#' is a comment.");
    name_columns();
  }

  Table arrange() && {
    for (std::size_t i = 0; i < size(); ++i) table_.keys.push_back(with_slashes(cells_[dialect_.path_column][i]));
    for (std::size_t column = 0; source_.fields.empty() && column < cells_.size(); ++column) {
      if (!names_[column].empty()) add_column(column, names_[column], names_[column] == "label");
    }
    for (const std::string& stored : source_.stored_names()) {
      const auto is_label = [&](const FieldChoice& choice) {
        return choice.stored == stored && choice.name == "label";
      };
      add_column(column_named(stored), stored, stored == "label" || std::ranges::any_of(source_.fields, is_label));
    }
    return std::move(table_);
  }

 private:
  std::size_t size() const { return table_.lines.size(); }

  void make_columns(const Row& first, std::string_view text) {
    const std::size_t count =
        std::max(dialect_.header.empty() ? first.cells.size() : dialect_.header.size(), dialect_.path_column + 1);
    if (count > source_.limits.fields)
      fail<SampleError>("It has {} columns, {}", count, over_limit("fields", source_.limits.fields));
    // A cell that is written takes a byte at least, but a row may stop short of any number of columns.
    const auto lines = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
    const std::uint64_t cells = static_cast<std::uint64_t>(lines) * count;
    check_opening_bytes("Noting the cells that its rows lack",
                        (cells - std::min(cells, text.size())) * 2 * sizeof(std::size_t), source_.limits);
    cells_.resize(count);
  }

  void add_row(const Row& row) {
    if (row.cells.size() > cells_.size()) {
      fail<SampleError>("Line {} has {} cells, and the lines before it {}. Put quotes around a cell that holds '{}'.",
                        row.line, row.cells.size(), cells_.size(), dialect_.separator);
    }
    table_.lines.push_back(row.line);
    for (std::size_t column = 0; column < cells_.size(); ++column) cells_[column].push_back(row[column]);
  }

  std::string header_of(std::size_t column) const {
    if (dialect_.header.empty()) return fmt::format("column{}", column + 1);
    return column < dialect_.header.size() ? plain_name(dialect_.header[column]) : "";
  }

  bool holds_paths(std::size_t column) const {
    return column == dialect_.path_column || looks_like_path(cells_[column][0]);
  }

  std::optional<std::size_t> find_label() const {
    std::vector<std::size_t> others;
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      if (!holds_paths(column) && !names_[column].empty()) others.push_back(column);
    }
    for (const std::string_view name : kLabelNames) {
      const auto found = std::ranges::find(others, name, [&](std::size_t column) { return names_[column]; });
      if (found != others.end()) return *found;
    }
    if (others.size() == 1 && std::ranges::count(kOtherNames, names_[others[0]]) == 0) return others[0];
    return std::nullopt;
  }

  void name_columns() {
    for (std::size_t column = 0; column < cells_.size(); ++column) names_.push_back(header_of(column));
    const std::optional<std::size_t> label = find_label();
    const std::string main_name = cells_[dialect_.path_column][0].ends_with(".npy") ? "value" : "image";
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      std::string& name = names_[column];
      const bool is_taken =
          name == main_name || (label && name == "label") || std::find(&names_[0], &name, name) != &name;
      if (is_taken && !name.empty()) name += std::to_string(column + 1);
    }
    names_[dialect_.path_column] = main_name;
    if (label) names_[*label] = "label";
  }

  /// By the name that we give it, or by its header.
  std::size_t column_named(const std::string& name) const {
    if (const auto found = std::ranges::find(names_, name); found != names_.end())
      return static_cast<std::size_t>(found - names_.begin());
    for (std::size_t column = 0; column < cells_.size(); ++column) {
      if (header_of(column) == plain_name(name)) return column;
    }
    fail<ArgumentError>("{}: there is no field '{}'. The fields are {}.", source_.name, name,
                        quoted_list(names_, std::identity()));
  }

  std::optional<double> real_of(std::string_view cell) const {
    std::string number(cell);
    // Where commas do not part the cells, they may be decimal points.
    if (dialect_.separator == ';' || dialect_.separator == '\t') std::ranges::replace(number, ',', '.');
    return parse_as<double>(number);
  }

  /// The first row whose cell passes `test`, or the number of rows.
  template <typename Test>
  std::size_t find_row(std::size_t column, Test test) const {
    std::size_t row = 0;
    while (row < size() && !test(cells_[column][row])) ++row;
    return row;
  }

  template <typename Convert>
  auto converted(std::size_t column, Convert convert) const {
    std::vector<decltype(convert(""))> values(size());
    for (std::size_t row = 0; row < size(); ++row) values[row] = convert(cells_[column][row]);
    return values;
  }

  void add_column(std::size_t column, const std::string& name, bool is_label) {
    const StringList& cells = cells_[column];
    if (holds_paths(column)) {
      Paths paths;
      for (std::size_t row = 0; row < size(); ++row) paths.paths.push_back(cells[row]);
      return table_.columns.push_back(
          {Field{name, cells[0].ends_with(".npy") ? Kind::kArray : Kind::kImage}, std::move(paths)});
    }
    const bool has_numbers =
        find_row(column, [&](std::string_view cell) { return !is_gap(cell) && real_of(cell); }) < size();
    const std::size_t first_word =
        find_row(column, [&](std::string_view cell) { return !is_gap(cell) && !real_of(cell); });
    const bool is_numeric = has_numbers && first_word == size();
    const std::size_t first_gap =
        find_row(column, [&](std::string_view cell) { return is_numeric ? is_gap(cell) : cell.empty(); });
    if (is_label && first_gap < size()) fail<SampleError>("Line {} has no label.", table_.lines[first_gap]);
    if (is_numeric) return add_numbers(column, name);
    if (is_label && has_numbers) {
      warnings_.content = fmt::format(
          "{}: line {} has the label '{}', so all labels are taken for names of classes, also those that are numbers.",
          source_.name, table_.lines[first_word], cells[first_word]);
    }
    if (is_label) return add_classes(column, name);
    const std::vector<bool> is_number =
        converted(column, [&](std::string_view cell) { return real_of(cell).has_value(); });
    if (std::ranges::count(is_number, true) * 2 > std::ssize(is_number) && first_word < size()) {
      warnings_.content = fmt::format("{}: line {} has '{}' among numbers, so the field '{}' is text.", source_.name,
                                      table_.lines[first_word], cells[first_word], name);
    }
    StringList text;
    for (std::size_t row = 0; row < size(); ++row) text.push_back(as_utf8(cells[row]));
    table_.columns.push_back({Field{name, Kind::kText}, std::move(text)});
  }

  void add_numbers(std::size_t column, const std::string& name) {
    if (find_row(column, [](std::string_view cell) { return !parse_as<std::int64_t>(cell); }) == size()) {
      return table_.columns.push_back(
          {Field{.name = name, .dtype = DType::kInt64},
           converted(column, [](std::string_view cell) { return *parse_as<std::int64_t>(cell); })});
    }
    const auto has_comma = [](std::string_view cell) { return cell.find(',') != std::string_view::npos; };
    const auto is_decimal_comma = [&](std::string_view cell) {
      return has_comma(cell) && (cell.size() - cell.find(',') != 4 || cell.starts_with("0,"));
    };
    if (const std::size_t row = find_row(column, has_comma);
        row < size() && find_row(column, is_decimal_comma) == size()) {
      fail<SampleError>(
          "Line {} has '{}', whose comma may mark thousands or decimals. Write the numbers without commas.",
          table_.lines[row], cells_[column][row]);
    }
    const auto real_or_nan = [&](std::string_view cell) {
      return real_of(cell).value_or(std::numeric_limits<double>::quiet_NaN());
    };
    table_.columns.push_back({Field{.name = name, .dtype = DType::kFloat64}, converted(column, real_or_nan)});
  }

  void add_classes(std::size_t column, const std::string& name) {
    std::map<std::string, std::int64_t, decltype(&python_less)> labels(python_less);
    for (std::size_t row = 0; row < size(); ++row) labels.try_emplace(class_name(cells_[column][row]));
    table_.classes.clear();
    std::map<std::string, std::string> by_look;
    for (auto& [word, label] : labels) {
      label = static_cast<std::int64_t>(table_.classes.size());
      table_.classes.push_back(word);
      if (const auto [alike, is_new] = by_look.emplace(look_of(word), word); !is_new) {
        warnings_.content =
            fmt::format("{}: '{}' and '{}' look alike, and are two classes.", source_.name, alike->second, word);
      }
    }
    table_.columns.push_back({Field{.name = name, .dtype = DType::kInt64},
                              converted(column, [&](std::string_view cell) { return labels.at(class_name(cell)); })});
  }

  const Dialect& dialect_;
  const Source& source_;
  Warnings& warnings_;
  Table table_;
  /// For each column. One with no name, such as the index that pandas writes, is left out.
  std::vector<StringList> cells_;
  std::vector<std::string> names_;
};

}  // namespace

std::string as_utf8(std::string_view cell) {
  if (is_utf8(cell)) return std::string(cell);
  try {
    return to_utf8(cell, "CP1252");
  } catch (const SampleError&) {
    return to_utf8(cell, "ISO-8859-1");
  }
}

Table read_table(std::string_view text, const Dialect& dialect, const Source& source, Warnings& warnings) {
  return TableReader(text, dialect, source, warnings).arrange();
}

}  // namespace dlfeed::formats::manifest
