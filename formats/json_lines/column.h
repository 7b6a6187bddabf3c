#pragma once

#include <optional>
#include <vector>

#include "dlfeed/limits.h"
#include "formats/json_lines/line.h"
#include "tables/column_type.h"

namespace dlfeed::formats::json_lines {

struct Column {
  /// A key that is not there counts as null.
  Value read(const Line& line, const Limits& limits, Scratch& scratch) const;

  tables::ColumnType type;
  /// The way from a line's object to the elements: each step is a key, or else goes into a list.
  std::vector<std::optional<std::string>> steps;
};

}  // namespace dlfeed::formats::json_lines
