#pragma once

#include <cstdint>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"
#include "formats/manifest/dialect.h"

namespace dlfeed::formats::manifest {

/// A manifest's samples, column by column, as text.
struct Cells {
  /// Throws a SampleError that names the line.
  Cells(std::string_view text, const Dialect& dialect, const Source& source, Warnings& warnings);

  std::size_t rows() const { return lines.size(); }

  /// The line on which each sample begins.
  std::vector<std::uint64_t> lines;
  std::vector<StringList> columns;
  /// For each column, the first line where it opens a quote and never closes it; or 0.
  std::vector<std::uint64_t> unclosed_quotes;
};

/// The first row whose cell passes `test`, or the number of rows.
template <typename Test>
std::size_t find_row(const StringList& column, Test test) {
  std::size_t row = 0;
  while (row < column.size() && !test(column[row])) ++row;
  return row;
}

template <typename Test>
std::size_t count_rows(const StringList& column, Test test) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < column.size(); ++row) count += test(column[row]) ? 1U : 0U;
  return count;
}

template <typename Test>
bool any_row(const StringList& column, Test test) {
  return find_row(column, test) < column.size();
}

}  // namespace dlfeed::formats::manifest
