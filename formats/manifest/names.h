#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/manifest/cells.h"

namespace dlfeed::formats::manifest {

/// A column, as the field that it is going to be.
struct ColumnChoice {
  std::size_t column;
  std::string name;
  /// The column's header as `plain_name` gives it, or empty.
  std::string header;
  /// The kind that the user has asked for, if any.
  std::optional<FieldKind> kind;
  bool is_label;
  bool lists_files;
};

struct ColumnChoices {
  /// The fields that the user asks for, or all.
  std::vector<ColumnChoice> fields;
  /// The column whose paths are the samples' keys.
  std::size_t key_column;
};

/// Decides which column is the image and which the label, and finds those that `fields` and `kinds` name. Throws
/// ArgumentError for a name that no column has.
ColumnChoices choose_columns(const Cells& cells, const Dialect& dialect, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::manifest
