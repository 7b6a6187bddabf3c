#include "formats/manifest/rows.h"

#include <algorithm>
#include <array>

#include "core/encoding.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"

namespace dlfeed::formats::manifest {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// Null for text of single bytes.
const char* wide_encoding(std::string_view start) {
  if (start.size() < 4) return nullptr;
  if (start.starts_with("\xFF\xFE") || (start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0))
    return "UTF-16LE";
  if (start.starts_with("\xFE\xFF") || (start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0))
    return "UTF-16BE";
  return nullptr;
}

std::string_view unquoted(std::string_view word) {
  word = trim(word);
  return word.size() >= 2 && word.front() == '"' && word.back() == '"' ? word.substr(1, word.size() - 2) : word;
}

}  // namespace

bool is_text(std::string_view start) try {
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < '\t'; };
  return !start.empty() && std::ranges::none_of(decode_text(std::string(start), true), is_control);
} catch (const SampleError&) {
  return false;
}

std::string decode_text(std::string text, bool is_start) {
  if (const char* encoding = wide_encoding(text)) {
    // The break may fall inside a character, or between the two halves of one.
    const std::size_t high_byte = std::string_view(encoding).ends_with("LE") ? 1 : 2;
    if (is_start) text.resize(text.size() / 2 * 2);
    if (is_start && (text[text.size() - high_byte] & 0xFC) == 0xD8) text.resize(text.size() - 2);
    text = to_utf8(text, encoding);
  }
  std::size_t marks = 0;
  while (std::string_view(text).substr(marks).starts_with(kUtf8Mark)) marks += kUtf8Mark.size();
  text.erase(0, marks);
  // The end-of-file mark of DOS.
  if (text.ends_with('\x1A')) text.pop_back();
  return text;
}

bool RowReader::next(Row& row) {
  while (!rest_.empty()) {
    row.line = line_;
    row.cells.clear();
    const std::size_t before = rest_.size();
    separator_ == kLastWord || separator_ == kWholeLine ? read_words(row) : read_cells(row);
    if (before - rest_.size() > limits_.line_bytes) {
      fail<SampleError>("Line {} has at least {} bytes, {}", row.line, before - rest_.size(),
                        over_limit("line_bytes", limits_.line_bytes));
    }
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) return true;
  }
  return false;
}

std::string_view RowReader::take_until(std::string_view stops) {
  const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
  rest_.remove_prefix(taken.size());
  return taken;
}

void RowReader::read_words(Row& row) {
  const std::string_view line = trim(take_until("\r\n"));
  if (line.size() > limits_.line_bytes) return;
  const std::size_t space = separator_ == kLastWord ? line.find_last_of(" \t") : std::string_view::npos;
  row.cells.emplace_back(unquoted(line.substr(0, space)));
  if (space != std::string_view::npos) row.cells.emplace_back(unquoted(line.substr(space)));
}

void RowReader::read_cells(Row& row) {
  const std::array<char, 3> stops = {'\r', '\n', separator_};
  const std::size_t before = rest_.size();
  while (before - rest_.size() <= limits_.line_bytes) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const std::uint64_t first_line = line_;
    std::string cell = rest_.starts_with('"') ? read_quoted(row) : "";
    const std::string_view after = take_until({stops.data(), stops.size()});
    if (line_ != first_line && !trim(after).empty()) {
      fail<SampleError>("Line {} opens a quote that swallows the {} line(s) after it. Close it, or double it.",
                        row.line, line_ - first_line);
    }
    cell += after.substr(0, limits_.line_bytes);
    row.cells.emplace_back(trim(cell));
    if (!rest_.starts_with(separator_)) return;
    rest_.remove_prefix(1);
  }
}

std::string RowReader::read_quoted(const Row& row) {
  std::string cell;
  // Two quotes in a row stand for one.
  for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
    rest_.remove_prefix(1);
    const std::string_view part = take_until("\"");
    if (rest_.empty()) fail<SampleError>("Line {} opens a quote that is never closed.", row.line);
    rest_.remove_prefix(1);
    line_ += static_cast<std::uint64_t>(std::ranges::count(part, '\n'));
    if (cell.size() <= limits_.line_bytes) cell.append(is_first ? "" : "\"").append(part.substr(0, limits_.line_bytes));
  }
  return cell;
}

}  // namespace dlfeed::formats::manifest
