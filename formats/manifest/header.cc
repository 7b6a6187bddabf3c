#include "formats/manifest/header.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "core/text.h"
#include "formats/manifest/vocabulary.h"
#include "formats/paths.h"

namespace dlfeed::formats::manifest {
namespace {

bool is_number(std::string_view cell) { return !is_missing_value(cell) && parse_as<double>(cell).has_value(); }

/// The name up to its extension, with `#` for each run of digits: "img_#" for "img_0042.jpg".
std::string pattern_of(std::string_view name) {
  std::string pattern;
  for (const char letter : name.substr(0, name.rfind('.'))) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !pattern.ends_with('#')) pattern += is_digit ? '#' : letter;
  }
  return pattern;
}

/// pandas heads columns that have no names with 0, 1, 2 and so on.
bool numbers_columns(const Row& row) {
  const std::size_t first = row[0].empty() ? 1 : 0;
  for (std::size_t column = first; column < row.cells.size(); ++column) {
    if (row[column] != std::to_string(column - first)) return false;
  }
  return row.cells.size() > 1 || first == 0;
}

/// Compares a row above the first path with the samples below it.
class RowJudge {
 public:
  RowJudge(std::span<const Row> samples, std::size_t path_column) : samples_(samples), path_column_(path_column) {}

  /// A title fills only its first cell.
  bool is_title(const Row& row) const { return row.cells.size() == 1 && samples_[0].cells.size() > 1; }

  /// How surely its words make it the header; 0 where they do not.
  std::ptrdiff_t count_common_names(const Row& row) const {
    if (is_title(row) || has_path_like_others(row)) return 0;
    return std::ranges::count_if(row.cells, [](const std::string& cell) { return is_common_name(plain_name(cell)); });
  }

  /// It has a word where all samples have numbers, or in a second column of paths.
  bool differs_in_type(const Row& row) const {
    return any_other_cell(row, [&](std::string_view cell, std::size_t column) {
      if (is_missing_value(cell) || is_number(cell) || looks_like_path(cell)) return false;
      return all_samples_have(column, is_number) || all_samples_have(column, looks_like_path);
    });
  }

  /// A row of units, or a rule of dashes.
  bool is_decoration(const Row& row) const {
    const auto is_unit = [](std::string_view cell) {
      return cell.empty() || cell.starts_with('(') || cell.starts_with('[');
    };
    const auto is_rule = [](std::string_view cell) {
      return cell.find_first_not_of("-=_:+ ") == std::string_view::npos;
    };
    const bool has_units =
        std::ranges::all_of(row.cells, is_unit) || (row[path_column_].empty() && differs_in_type(row));
    return has_units || std::ranges::all_of(row.cells, is_rule);
  }

  /// A sample whose file is missing, or whose path lacks its extension.
  bool is_sample(const Row& row) const {
    if (row[0].starts_with('#')) return false;
    if (has_path_like_others(row)) return true;
    const auto has_no_space = [](std::string_view cell) { return cell.find(' ') == std::string_view::npos; };
    const bool is_prose = !has_no_space(row[path_column_]) && all_samples_have(path_column_, has_no_space);
    if (is_prose || differs_in_type(row)) return false;
    return any_other_cell(row, [&](std::string_view cell, std::size_t column) {
      const auto repeats_it = [&](const Row& sample) { return sample[column] == cell; };
      return is_number(cell) || looks_like_path(cell) || (!cell.empty() && std::ranges::any_of(samples_, repeats_it));
    });
  }

 private:
  bool has_path_like_others(const Row& row) const {
    const std::string path = with_slashes(row[path_column_]);
    // A lone number above a list is the count of its lines.
    if (path.empty() || (is_title(row) && is_number(path))) return false;
    return std::ranges::any_of(samples_, [&](const Row& sample) {
      const std::string other = with_slashes(sample[path_column_]);
      const std::string_view folder = std::string_view(other).substr(0, other.find('/') + 1);
      const std::string pattern = pattern_of(other);
      return (!folder.empty() && path.starts_with(folder)) ||
             (pattern.find('#') != std::string::npos && pattern_of(path) == pattern);
    });
  }

  template <typename Test>
  bool all_samples_have(std::size_t column, Test test) const {
    return std::ranges::all_of(samples_, [&](const Row& sample) { return test(sample[column]); });
  }

  template <typename Test>
  bool any_other_cell(const Row& row, Test test) const {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (column != path_column_ && test(row[column], column)) return true;
    }
    return false;
  }

  std::span<const Row> samples_;
  std::size_t path_column_;
};

}  // namespace

Header find_header(const std::vector<Row>& rows, std::size_t path_column,
                   const std::function<bool(std::string_view)>& is_path, const Source& source, Warnings& warnings) {
  const std::optional<bool> has_header = source.manifest.header;
  if (has_header == false) return {};
  const auto has_path = [&](const Row& row) { return is_path(row[path_column]); };
  const std::span<const Row> above(rows.begin(), std::ranges::find_if(rows, has_path));
  std::vector<Row> samples;
  std::ranges::copy_if(rows, std::back_inserter(samples), has_path);
  const RowJudge judge(samples, path_column);

  // All that follows the header is samples, whatever their paths.
  const auto headed_by = [&](const Row& header) {
    const Row* last = &header;
    while (last + 1 < above.data() + above.size() && judge.is_decoration(last[1])) ++last;
    return Header{header.cells, last == &rows.back() ? last->line + 1 : last[1].line};
  };
  const auto named = std::max_element(above.rbegin(), above.rend(), [&](const Row& a, const Row& b) {
    return judge.count_common_names(a) < judge.count_common_names(b);
  });
  if (named != above.rend() && judge.count_common_names(*named) > 0) return headed_by(*named);

  Header header = {.first_line = samples[0].line};
  for (auto row = above.rbegin(); row != above.rend(); ++row) {
    if (!judge.is_title(*row) && numbers_columns(*row)) return headed_by(*row);
    if (judge.is_sample(*row)) {
      header.first_line = row->line;
    } else if (!judge.is_title(*row) && !judge.is_decoration(*row)) {
      if (!has_header && !judge.differs_in_type(*row) && !(*row)[0].starts_with('#')) {
        warnings.add(
            "{}: line {} is taken for the header, though it could be a sample whose file '{}' is missing. `header` "
            "decides.",
            source.name, row->line, (*row)[path_column]);
      }
      return headed_by(*row);
    }
  }
  return has_header ? headed_by(*std::ranges::find_if_not(rows, [&](const Row& row) { return judge.is_title(row); }))
                    : header;
}

}  // namespace dlfeed::formats::manifest
