#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/limits.h"

namespace dlfeed::formats::manifest {

/// Not a character between cells: a line is a path and then one word.
inline constexpr char kLastWord = ' ';
/// A line is one cell.
inline constexpr char kWholeLine = '\n';

/// Whether a file that starts so is text.
bool is_text(std::string_view start);

/// Without a byte order mark, and in UTF-8 if it was UTF-16. Other bytes stay as they are, because a path need not be
/// UTF-8. With `is_start`, the text may break off anywhere.
std::string decode_text(std::string text, bool is_start);

struct Row {
  /// Where it begins, from 1.
  std::uint64_t line = 0;
  /// Without the spaces around each, and without empty ones at the end.
  std::vector<std::string> cells{};

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
};

/// Reads CSV and its relatives, with any line ending, and passes over blank rows.
class RowReader {
 public:
  RowReader(std::string_view text, char separator, const Limits& limits)
      : rest_(text), separator_(separator), limits_(limits) {}

  /// False at the end. Throws a SampleError that names the line.
  bool next(Row& row);

 private:
  void read_cells(Row& row);
  void read_words(Row& row);
  std::string read_quoted(const Row& row);
  std::string_view take_until(std::string_view stops);

  std::string_view rest_;
  char separator_;
  const Limits& limits_;
  std::uint64_t line_ = 1;
};

}  // namespace dlfeed::formats::manifest
