#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/string_list.h"
#include "formats/labels.h"
#include "formats/manifest/names.h"

namespace dlfeed::formats::manifest {

/// A field whose values stand in the manifest itself.
struct Column {
  Value value(std::size_t row, Scratch& scratch) const;
  /// All its values, for a checksum.
  Bytes content() const;

  Field field;
  std::variant<StringList, std::vector<std::int64_t>, std::vector<double>, Lists<std::int64_t>, Lists<double>,
               MultiHotLabels>
      values{};
  /// The names of its classes, if it holds any.
  std::vector<std::string> classes{};
};

/// Reads the cells as the kind that the user gave, or else as numbers, classes or text, whichever keeps what they say.
/// Throws a SampleError that names the line.
Column read_column(const Cells& cells, const ColumnChoice& choice, const Dialect& dialect, const Source& source,
                   Warnings& warnings);

}  // namespace dlfeed::formats::manifest
