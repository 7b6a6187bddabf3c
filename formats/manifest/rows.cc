#include "formats/manifest/rows.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/paths.h"

namespace dlfeed::formats::manifest {
namespace {

constexpr std::string_view kLineEnds = "\r\n";
constexpr std::string_view kSpaces = " \t";

void note_first(std::uint64_t& first_line, std::uint64_t line) {
  if (first_line == 0) first_line = line;
}

/// Two quotes in a row stand for one.
std::string unescaped(std::string_view quoted) {
  std::string cell;
  for (std::size_t i = 0; i < quoted.size(); i += quoted[i] == '"' ? 2U : 1U) cell += quoted[i];
  return cell;
}

/// The length of the quoted text that `words` starts with, or 0.
std::size_t length_of_quoted_words(std::string_view words) {
  const std::size_t length = words.starts_with('"') ? words.find('"', 1) + 1 : 0;
  return length == words.size() || kSpaces.find(words[length]) != std::string_view::npos ? length : 0;
}

}  // namespace

bool RowReader::next(Row& row) {
  while (!rest_.empty()) {
    row.line = line_;
    row.cells.clear();
    row.stray_quote.reset();
    from_row_ = rest_;
    syntax_.split == Syntax::Split::kAtSeparator ? read_cells(row) : read_words(row);
    if (const std::size_t length = from_row_.size() - rest_.size(); length > limits_.line_bytes) {
      fail<SampleError>("Line {} has at least {} bytes, {}", row.line, length,
                        over_limit("line_bytes", limits_.line_bytes));
    }
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (std::ranges::any_of(row.cells, [](const std::string& cell) { return !trim(cell).empty(); })) return true;
  }
  return false;
}

std::string_view RowReader::take_until(std::string_view stops) {
  const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
  rest_.remove_prefix(taken.size());
  return taken;
}

void RowReader::read_cells(Row& row) {
  const std::array<char, 3> stops = {'\r', '\n', syntax_.separator};
  while (from_row_.size() - rest_.size() <= limits_.line_bytes) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const bool was_quoted = rest_.starts_with('"') && syntax_.quoting.value_or(true) && read_quoted(row);
    const std::string_view plain = take_until({stops.data(), stops.size()});
    if (!was_quoted) row.cells.emplace_back(trim(plain.substr(0, limits_.line_bytes)));
    if (!rest_.starts_with(syntax_.separator)) return;
    rest_.remove_prefix(1);
  }
}

/// At an opening quote. Returns false, and takes nothing, where that is an ordinary character.
bool RowReader::read_quoted(Row& row) {
  const std::optional<std::size_t> closing = find_closing_quote();
  if (!closing && syntax_.quoting.has_value()) {
    fail<SampleError>(
        "Line {} opens a quote that is not closed at the end of its cell. Close it, or set quoting=False.", row.line);
  }
  if (!closing || (!syntax_.quoting.has_value() && spans_rows(*closing))) {
    note_first(closing ? quote_use_.spanning_rows : quote_use_.malformed, row.line);
    if (!row.stray_quote) row.stray_quote = row.cells.size();
    return false;
  }
  note_first(quote_use_.well_formed, row.line);
  const std::string_view quoted = rest_.substr(1, *closing - 1);
  line_ += static_cast<std::uint64_t>(std::ranges::count(quoted, '\n'));
  row.cells.push_back(unescaped(quoted.substr(0, limits_.line_bytes)));
  rest_.remove_prefix(*closing + 1);
  return true;
}

/// Empty unless the first quote that is not doubled is the last thing in its cell.
std::optional<std::size_t> RowReader::find_closing_quote() const {
  std::size_t quote = rest_.find('"', 1);
  while (quote != std::string_view::npos && rest_.substr(quote).starts_with("\"\"")) quote = rest_.find('"', quote + 2);
  if (quote == std::string_view::npos) return std::nullopt;
  const std::array<char, 4> stops = {'\r', '\n', '"', syntax_.separator};
  const std::size_t end = rest_.find_first_of(stops.data(), quote + 1, stops.size());
  const bool ends_cell =
      (end == std::string_view::npos || rest_[end] != '"') && trim(rest_.substr(quote + 1, end - quote - 1)).empty();
  return ends_cell ? std::optional(quote) : std::nullopt;
}

/// Whether the row's first line, and a later one that the quotes would take in, have a path in the same column.
bool RowReader::spans_rows(std::size_t closing_quote) const {
  if (rest_.substr(0, closing_quote).find_first_of(kLineEnds) == std::string_view::npos) return false;
  const auto path_column = [&](std::string_view line) -> std::optional<std::ptrdiff_t> {
    if (line.find(syntax_.separator) == std::string_view::npos) return std::nullopt;
    for (const std::string_view cell : split(line, {&syntax_.separator, 1})) {
      if (looks_like_path(cell) || syntax_.is_file(trim(cell)))
        return std::count(line.data(), cell.data(), syntax_.separator);
    }
    return std::nullopt;
  };
  const std::size_t opening = from_row_.size() - rest_.size();
  const std::string_view row = from_row_.substr(0, limits_.line_bytes);
  const std::optional<std::ptrdiff_t> column = path_column(row.substr(0, row.find_first_of(kLineEnds)));
  if (!column) return false;
  // Where the path comes before the quoted cell, what follows the closing quote is more cells of the same row.
  const std::size_t closing = opening + closing_quote;
  const std::size_t end = path_column(row.substr(0, opening)) ? closing : row.find_first_of(kLineEnds, closing);
  const std::vector<std::string_view> lines = split(row.substr(0, end), kLineEnds);
  return std::any_of(lines.begin() + 1, lines.end(),
                     [&](std::string_view line) { return path_column(line) == column; });
}

void RowReader::read_words(Row& row) {
  std::string_view words = trim(take_until(kLineEnds));
  if (words.size() > limits_.line_bytes) return;
  const std::size_t most_cells = syntax_.split == Syntax::Split::kNowhere       ? 1
                                 : syntax_.split == Syntax::Split::kAtLastSpace ? 2
                                                                                : syntax_.most_cells;
  while (!words.empty()) {
    const std::size_t length = row.cells.size() + 1 == most_cells ? words.size() : length_of_first_cell(words);
    const std::string_view cell = trim(words.substr(0, length));
    const bool is_quoted =
        syntax_.quoting.value_or(true) && !cell.empty() && length_of_quoted_words(cell) == cell.size();
    row.cells.emplace_back(is_quoted ? cell.substr(1, cell.size() - 2) : cell);
    words = trim(words.substr(length));
  }
}

std::size_t RowReader::length_of_first_cell(std::string_view words) const {
  constexpr int kMostWordsInPath = 16;
  if (syntax_.split == Syntax::Split::kAtLastSpace) return std::min(words.find_last_of(kSpaces), words.size());
  if (const std::size_t quoted = length_of_quoted_words(words); quoted != 0 && syntax_.quoting.value_or(true))
    return quoted;

  const auto end_of_word = [&](std::size_t from) { return std::min(words.find_first_of(kSpaces, from), words.size()); };
  const std::size_t first_word = end_of_word(0);
  std::size_t length = first_word;
  for (int count = 1; count < kMostWordsInPath && !looks_like_path(words.substr(0, length)); ++count)
    length = end_of_word(length + 1);
  const std::string_view phrase = words.substr(0, length);
  return length != first_word && looks_like_path(phrase) && syntax_.is_file(phrase) ? length : first_word;
}

}  // namespace dlfeed::formats::manifest
