#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/limits.h"

namespace dlfeed::formats::manifest {

/// How text is split into cells.
struct Syntax {
  enum class Split : std::uint8_t {
    kAtSeparator,
    kNowhere,      ///< A line is one cell.
    kAtLastSpace,  ///< A line is anything, and then one word.
    kAtSpaces,     ///< Each word is a cell, but a path with spaces in it stays whole.
  };

  Split split = Split::kAtSeparator;
  char separator = ' ';
  /// As `OpenOptions::quoting`.
  std::optional<bool> quoting{};
  /// With kAtSpaces, the last of so many cells takes the rest of the line.
  std::size_t most_cells = std::numeric_limits<std::size_t>::max();
  /// Whether a cell names a file that exists.
  std::function<bool(std::string_view)> is_file{};
};

struct Row {
  /// The line on which the row begins, from 1.
  std::uint64_t line = 0;
  /// The cells, without their quotes or else the spaces around them, and without empty ones at the end.
  std::vector<std::string> cells{};
  /// The first cell that starts with a quote which is kept as an ordinary character.
  std::optional<std::size_t> stray_quote{};

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
};

/// The first line that has each use of quotes, or 0.
struct QuoteUse {
  std::uint64_t well_formed = 0;
  std::uint64_t malformed = 0;
  /// Well formed, but kept as characters, because it would have made one cell of several samples.
  std::uint64_t spanning_rows = 0;
};

/// Reads CSV and its relatives, with any line ending, and passes over blank rows.
class RowReader {
 public:
  /// The text, the syntax and the limits must outlive the reader.
  RowReader(std::string_view text, const Syntax& syntax, const Limits& limits)
      : rest_(text), syntax_(syntax), limits_(limits) {}

  /// Reads the next row, and returns false at the end. Throws a SampleError that names the line.
  bool next(Row& row);

  const QuoteUse& quote_use() const { return quote_use_; }

 private:
  void read_cells(Row& row);
  bool read_quoted(Row& row);
  std::optional<std::size_t> find_closing_quote() const;
  bool spans_rows(std::size_t closing_quote) const;
  void read_words(Row& row);
  std::size_t length_of_first_cell(std::string_view words) const;
  std::string_view take_until(std::string_view stops);

  std::string_view rest_;
  /// The text from the start of the row that is being read.
  std::string_view from_row_;
  const Syntax& syntax_;
  const Limits& limits_;
  std::uint64_t line_ = 1;
  QuoteUse quote_use_;
};

}  // namespace dlfeed::formats::manifest
