#include "formats/manifest/dialect.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "dlfeed/error.h"
#include "formats/file_values.h"

namespace dlfeed::formats::manifest {
namespace {

namespace fs = std::filesystem;

// On a tie the earlier wins.
constexpr std::array kSeparators = {'\t', ',', ';', '|', kWholeLine, kLastWord};
constexpr std::size_t kRowsTried = 30;
constexpr std::size_t kColumnsTried = 64;

bool is_file(std::string_view cell, const fs::path& folder) {
  std::error_code ignored;
  return !cell.empty() && fs::is_regular_file(folder / with_slashes(cell), ignored);
}

std::vector<Row> first_rows(std::string_view start, char separator, const Limits& limits) {
  std::vector<Row> rows;
  RowReader reader(start, separator, limits);
  try {
    for (Row row; rows.size() < kRowsTried && reader.next(row);) rows.push_back(row);
  } catch (const SampleError&) {
    // It may be no fault with the right separator. If it is, reading the whole file will say so.
    if (rows.empty() && separator == kWholeLine) throw;
  }
  return rows;
}

/// How many cells of a column are files, and how many look like paths. Names with no ending are looked for only where
/// no cell has one, because each look may be a round trip.
std::pair<std::size_t, std::size_t> score_of(const std::vector<Row>& rows, std::size_t column, const fs::path& folder,
                                             bool needs_endings) {
  std::pair<std::size_t, std::size_t> score;
  for (const Row& row : rows) {
    const bool has_ending = looks_like_path(row[column]);
    score.first += (has_ending || !needs_endings) && is_file(row[column], folder) ? 1U : 0U;
    score.second += has_ending ? 1U : 0U;
  }
  return score;
}

/// Sets the first line and the header.
void find_start(const std::vector<Row>& rows, const fs::path& folder, Dialect& dialect) {
  const auto is_path = [&](const Row& row) {
    return looks_like_path(row[dialect.path_column]) || is_file(row[dialect.path_column], folder);
  };
  auto first = std::ranges::find_if(rows, is_path);
  // A row with a number where the samples have one is a sample too, whose path is wrong. It must not pass for a header.
  const auto is_sample = [&](const Row& row) {
    if (row.cells.size() != first->cells.size() || dialect.separator == kLastWord) return false;
    return std::ranges::any_of(row.cells, [](const std::string& cell) { return parse_as<double>(cell).has_value(); }) &&
           row.cells[0] != "0";
  };
  while (first != rows.begin() && is_sample(first[-1])) --first;
  dialect.first_line = first->line;
  // A title fills one cell, and a row of units has nothing above the paths.
  for (auto above = std::make_reverse_iterator(first); above != rows.rend() && dialect.header.empty(); ++above) {
    const auto filled = std::ranges::count_if(above->cells, [](const std::string& cell) { return !cell.empty(); });
    if (!(*above)[dialect.path_column].empty() && (filled > 1 || first->cells.size() == 1))
      dialect.header = above->cells;
  }
}

}  // namespace

bool looks_like_path(std::string_view cell) { return is_image_name(cell) || cell.ends_with(".npy"); }

std::string with_slashes(std::string_view path) {
  std::string result(path);
  std::ranges::replace(result, '\\', '/');
  return result;
}

std::optional<Dialect> find_dialect(std::string_view start, const fs::path& folder, const Limits& limits) {
  for (const bool needs_endings : {true, false}) {
    std::pair<std::size_t, std::size_t> best_score;
    Dialect best;
    for (const char separator : kSeparators) {
      const std::vector<Row> rows = first_rows(start, separator, limits);
      for (std::size_t column = 0; column < kColumnsTried; ++column) {
        const auto score = score_of(rows, column, folder, needs_endings);
        // Of two columns of paths the first is the images, even if one of those is missing.
        if (score <= best_score || (separator == best.separator && best_score.first > 0)) continue;
        best_score = score;
        best = {separator, column};
      }
    }
    if (best_score.first + best_score.second == 0) continue;
    find_start(first_rows(start, best.separator, limits), folder, best);
    return best;
  }
  return std::nullopt;
}

}  // namespace dlfeed::formats::manifest
