#include "formats/manifest/dialect.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/text.h"
#include "formats/manifest/vocabulary.h"
#include "formats/paths.h"

namespace dlfeed::formats::manifest {
namespace {

using Split = Syntax::Split;
using CellTest = std::function<bool(std::string_view)>;

constexpr std::size_t kRowsTried = 30;
constexpr std::size_t kColumnsTried = 64;

/// One way to read the start of the file.
struct Reading {
  Syntax syntax;
  std::vector<Row> rows{};

  std::size_t count_in(std::size_t column, const CellTest& test) const {
    return static_cast<std::size_t>(std::ranges::count_if(rows, [&](const Row& row) { return test(row[column]); }));
  }
};

/// On a tie the earlier wins.
std::vector<Syntax> syntaxes_to_try(const ManifestOptions& options, const CellTest& is_file) {
  if (options.separator && std::string_view("\n\r\"").find(*options.separator) != std::string_view::npos)
    fail<ArgumentError>("A separator cannot be a quote or the end of a line.");
  std::vector<Syntax> syntaxes;
  for (const char separator : options.separator ? std::string(1, *options.separator) : "\t,;| ") {
    for (const Split split : separator == ' ' ? std::vector{Split::kNowhere, Split::kAtLastSpace, Split::kAtSpaces}
                                              : std::vector{Split::kAtSeparator})
      syntaxes.push_back({.split = split, .separator = separator, .quoting = options.quoting, .is_file = is_file});
  }
  return syntaxes;
}

Reading read_start(std::string_view start, Syntax syntax, const Limits& limits) {
  // A malformed quote is reported once the separator is known.
  if (syntax.quoting == true) syntax.quoting.reset();
  Reading reading = {std::move(syntax)};
  RowReader reader(start, reading.syntax, limits);
  try {
    for (Row row; reading.rows.size() < kRowsTried && reader.next(row);) reading.rows.push_back(row);
  } catch (const SampleError&) {
    // It may be no fault with the right separator. If it is, reading the whole file will say so.
    if (reading.rows.empty() && reading.syntax.split == Split::kNowhere) throw;
  }
  return reading;
}

/// Asks once for each cell, because each answer may be a round trip to the storage.
CellTest remembering(CellTest test) {
  const auto answers = std::make_shared<std::map<std::string, bool, std::less<>>>();
  return [test = std::move(test), answers](std::string_view cell) {
    constexpr std::size_t kMostAnswers = 4096;
    if (const auto known = answers->find(cell); known != answers->end()) return known->second;
    return answers->size() < kMostAnswers ? answers->emplace(cell, test(cell)).first->second : test(cell);
  };
}

struct PathColumn {
  const Reading* reading;
  std::size_t column;
  /// Tells a sample's row from the rows above the samples.
  CellTest is_path;
};

/// The reading whose first column that passes `test` does so in the most rows.
std::optional<PathColumn> first_column_with(std::span<const Reading> readings, const CellTest& test) {
  std::optional<PathColumn> best;
  std::size_t best_count = 0;
  for (const Reading& reading : readings) {
    std::size_t count = 0;
    std::size_t column = 0;
    while (column < kColumnsTried && (count = reading.count_in(column, test)) == 0) ++column;
    if (count <= best_count) continue;
    best = {&reading, column, test};
    best_count = count;
  }
  return best;
}

/// As `first_column_with`, for ids. Where files are named by numbers, a label, an age or a row's number names a file
/// too, so a column of numbers counts only if its header or its place says that it holds the ids.
std::optional<PathColumn> column_of_ids(const std::vector<Reading>& readings, const CellTest& is_file) {
  const auto is_word_and_file = [&](std::string_view cell) { return !parse_number(cell) && is_file(cell); };
  for (const Reading& reading : readings) {
    const auto has_files = [&](std::size_t column, const CellTest& test) {
      const std::size_t count = reading.count_in(column, test);
      return count != 0 && 2 * (count + 1) >= reading.rows.size();
    };
    const auto has_name = [&](std::size_t column, const CellTest& test) {
      return reading.count_in(column, [&](std::string_view cell) { return test(plain_name(cell)); }) != 0;
    };
    for (std::size_t column = 0; column < kColumnsTried; ++column) {
      if (has_files(column, has_name(column, names_files) ? is_file : is_word_and_file))
        return PathColumn{&reading, column, is_file};
    }
    const auto names_other_things = [](std::string_view name) {
      return name.empty() || label_rank(name) || names_no_label(name);
    };
    if (!has_name(0, names_other_things) && has_files(0, is_file)) return PathColumn{&reading, 0, is_file};
  }
  return std::nullopt;
}

/// A URL may hold any separator, so a reading that leaves the lines whole finds one too. The first reading that parts
/// the first and the last line alike is preferred.
std::optional<PathColumn> column_of_urls(const std::vector<Reading>& readings) {
  for (const Reading& reading : readings) {
    const std::size_t width = reading.rows.empty() ? 0 : reading.rows.back().cells.size();
    if (width < 2 || reading.rows.front().cells.size() != width) continue;
    if (std::optional<PathColumn> found = first_column_with({&reading, 1}, is_url)) return found;
  }
  return first_column_with(readings, is_url);
}

/// From the surest sign of a column of paths to the weakest.
std::optional<PathColumn> find_path_column(const std::vector<Reading>& readings, const CellTest& is_expected,
                                           const CellTest& is_anywhere, bool has_suffix) {
  const auto with_extension = [](const CellTest& is_file) {
    return [&is_file](std::string_view cell) { return looks_like_path(cell) && is_file(cell); };
  };
  std::optional<PathColumn> found = has_suffix ? column_of_ids(readings, is_expected) : std::nullopt;
  if (!found) found = first_column_with(readings, with_extension(is_expected));
  if (!found && !has_suffix) found = first_column_with(readings, is_expected);
  if (!found) found = first_column_with(readings, with_extension(is_anywhere));
  if (!found) found = column_of_ids(readings, is_anywhere);
  if (!found) found = first_column_with(readings, looks_like_path);
  if (!found) return column_of_urls(readings);
  return PathColumn{found->reading, found->column, [is_file = found->is_path](std::string_view cell) {
                      return looks_like_path(cell) || is_file(cell);
                    }};
}

/// Of a list whose lines differ in their number of words: how many words at the start of each line are columns. Those
/// are the paths, and numbers that words follow. Numbers alone are the several labels of one cell.
std::size_t count_leading_columns(const std::vector<Row>& samples, std::size_t path_column) {
  const auto is_number = [](std::string_view cell) { return parse_as<double>(cell).has_value(); };
  const auto all_have = [&](std::size_t column, const CellTest& test) {
    return std::ranges::all_of(samples, [&](const Row& row) { return test(row[column]); });
  };
  const bool has_words = std::ranges::any_of(samples, [&](const Row& row) {
    return row.cells.size() > path_column + 1 && !is_number(row.cells.back()) && !looks_like_path(row.cells.back());
  });
  std::size_t count = path_column + 1;
  while (all_have(count, looks_like_path) || (has_words && all_have(count, is_number))) ++count;
  return count;
}

/// Decides whether the end of each line of a space-separated list is one cell, such as a caption.
void limit_words(Dialect& dialect, const PathColumn& paths) {
  std::vector<Row> samples;
  std::ranges::copy_if(paths.reading->rows, std::back_inserter(samples),
                       [&](const Row& row) { return paths.is_path(row[paths.column]); });
  const auto [fewest, most] = std::ranges::minmax(samples, {}, [](const Row& row) { return row.cells.size(); });
  const bool is_even = fewest.cells.size() == most.cells.size();
  std::vector<std::string>& names = dialect.header.names;
  if (names.size() > paths.column + 1 && names_files(plain_name(names[paths.column]))) {
    if (names.size() < most.cells.size()) dialect.syntax.most_cells = names.size();
  } else if (!is_even) {
    dialect.remainder_column = count_leading_columns(samples, paths.column);
    dialect.syntax.most_cells = *dialect.remainder_column + 1;
    if (names.size() != dialect.syntax.most_cells) names.clear();
  } else if (paths.column == 0 && names.size() + 1 == most.cells.size()) {
    // The header names only the attributes, as CelebA's does.
    names.insert(names.begin(), "image");
  } else if (names.size() != most.cells.size()) {
    names.clear();
  }
}

}  // namespace

std::optional<Dialect> find_dialect(std::string_view start, const Source& source, FileSearch& search,
                                    Warnings& warnings) {
  const CellTest is_expected =
      remembering([&search](std::string_view cell) { return search.holds(search.expected(), cell); });
  const CellTest is_anywhere = remembering(
      [&search, is_expected](std::string_view cell) { return is_expected(cell) || search.finds_elsewhere(cell); });
  std::vector<Reading> readings;
  for (Syntax& syntax : syntaxes_to_try(source.manifest, is_expected))
    readings.push_back(read_start(start, std::move(syntax), source.limits));
  const std::optional<PathColumn> paths =
      find_path_column(readings, is_expected, is_anywhere, !source.manifest.suffix.empty());
  if (!paths) return std::nullopt;

  const std::vector<Row>& rows = paths->reading->rows;
  Dialect dialect = {paths->reading->syntax, paths->column,
                     find_header(rows, paths->column, paths->is_path, source, warnings)};
  dialect.syntax.quoting = source.manifest.quoting;
  if (paths->reading->count_in(paths->column, is_expected) == 0) dialect.syntax.is_file = is_anywhere;
  if (dialect.syntax.split == Split::kAtSpaces) limit_words(dialect, *paths);
  return dialect;
}

}  // namespace dlfeed::formats::manifest
