#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"
#include "formats/manifest/dialect.h"

namespace dlfeed::formats::manifest {

/// Relative to the manifest, or absolute.
struct Paths {
  StringList paths;
};

struct Column {
  /// For `.npy` files it is an array, whose dtype and shape are still to be found.
  Field field;
  std::variant<Paths, StringList, std::vector<std::int64_t>, std::vector<double>> values{};
};

/// A manifest's rows, as fields.
struct Table {
  /// Of each sample.
  std::vector<std::uint64_t> lines;
  StringList keys;
  std::vector<Column> columns;
  std::vector<std::string> classes;
};

/// Throws a SampleError that names the line.
Table read_table(std::string_view text, const Dialect& dialect, const Source& source, Warnings& warnings);

/// Text that is not UTF-8 is taken to come from Windows.
std::string as_utf8(std::string_view cell);

}  // namespace dlfeed::formats::manifest
