#include "formats/manifest/cells.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/paths.h"

namespace dlfeed::formats::manifest {
namespace {

std::size_t count_columns(const Row& first, std::string_view text, const Dialect& dialect, const Limits& limits) {
  const std::size_t named = dialect.remainder_column ? *dialect.remainder_column + 1 : dialect.header.names.size();
  const std::size_t count = std::max(named == 0 ? first.cells.size() : named, dialect.path_column + 1);
  if (count > limits.fields) fail<SampleError>("It has {} columns, {}", count, over_limit("fields", limits.fields));
  // A cell that is written takes a byte at least, but a row may stop short of any number of columns.
  const auto lines = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
  const std::uint64_t cells = static_cast<std::uint64_t>(lines) * count;
  check_opening_bytes("Noting the cells that its rows lack",
                      (cells - std::min(cells, text.size())) * 2 * sizeof(std::size_t), limits);
  return count;
}

bool is_comment(const Row& row, const Dialect& dialect) {
  if (!row[0].starts_with('#')) return false;
  const std::string_view path = row[dialect.path_column];
  // Below the header, a caption or an id may start with '#' too.
  return !looks_like_path(path) && (row.line == 1 || !dialect.syntax.is_file(path));
}

void check_width(const Row& row, std::size_t columns, const Syntax& syntax) {
  // With nothing but spaces between cells, there is no telling which one a short row lacks.
  const bool lacks_cells =
      syntax.split == Syntax::Split::kAtSpaces && row.cells.size() < std::min(columns, syntax.most_cells - 1);
  if (row.cells.size() <= columns && !lacks_cells) return;
  const std::string advice = lacks_cells ? ""
                             : row.stray_quote
                                 ? " It opens a quote that is not closed at the end of its cell."
                                 : fmt::format(" Put quotes around a cell that holds '{}'.", syntax.separator);
  fail<SampleError>("Line {} has {} cells, and the manifest {} columns.{}", row.line, row.cells.size(), columns,
                    advice);
}

/// A file with no well-formed quotes, or no others, can be read in only one way.
void warn_of_doubtful_quotes(const QuoteUse& use, const Source& source, Warnings& warnings) {
  if (use.malformed != 0 && use.well_formed != 0) {
    warnings.add(
        "{}: the quote that opens a cell in line {} is kept, since it does not enclose the cell, but those of line {} "
        "are taken off. quoting=False keeps them all.",
        source.name, use.malformed, use.well_formed);
  }
  if (use.spanning_rows != 0 && (use.malformed == 0 || use.well_formed != 0)) {
    warnings.add(
        "{}: the quote that opens a cell in line {} is kept, since it would make one cell of several samples. "
        "`quoting` decides.",
        source.name, use.spanning_rows);
  }
}

}  // namespace

Cells::Cells(std::string_view text, const Dialect& dialect, const Source& source, Warnings& warnings) {
  RowReader reader(text, dialect.syntax, source.limits);
  for (Row row; reader.next(row);) {
    if (row.line < dialect.header.first_line || is_comment(row, dialect)) continue;
    if (columns.empty()) {
      columns.resize(count_columns(row, text, dialect, source.limits));
      unclosed_quotes.resize(columns.size());
    }
    check_width(row, columns.size(), dialect.syntax);
    lines.push_back(row.line);
    for (std::size_t column = 0; column < columns.size(); ++column) columns[column].push_back(row[column]);
    if (const auto column = row.stray_quote;
        column && unclosed_quotes[*column] == 0 && std::ranges::count(row[*column], '"') == 1)
      unclosed_quotes[*column] = row.line;
  }
  if (columns.empty()) fail<SampleError>("It lists no samples: it has only a header, or comments that start with '#'.");
  warn_of_doubtful_quotes(reader.quote_use(), source, warnings);
}

}  // namespace dlfeed::formats::manifest
