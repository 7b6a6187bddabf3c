#pragma once

#include "formats/format.h"
#include "tables/column_type.h"

namespace dlfeed::formats {

/// Which of a table's columns are read, and the fields that they become.
struct ChosenColumns {
  /// `features` is the JSON in which Hugging Face's datasets describes the columns, or empty. A column that cannot be
  /// read is an ArgumentError if it is asked for, and is else left out with a warning.
  ChosenColumns(std::span<const tables::ColumnType> all, std::string_view features, const Source& source,
                Warnings& warnings);

  Schema schema;
  /// Their places in `all`: first one for each field, and then the columns of `paths`.
  std::vector<std::size_t> positions;
  /// For each field that is a struct of `bytes` and `path`, the place of its paths in `positions`.
  std::map<std::size_t, std::size_t> paths;
  /// The field whose values `schema.classes` names.
  std::string class_field = "label";
  /// The binary fields of which only the values can tell whether they are images.
  std::vector<std::string> possible_images;
  /// `Source::kinds`, without those of columns that are not read.
  std::map<std::string, FieldKind> kinds;
};

}  // namespace dlfeed::formats
