#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "chunks/filters.h"
#include "dlfeed/limits.h"
#include "formats/hdf5/element.h"

namespace dlfeed::formats::hdf5 {

using Lengths = std::vector<hsize_t>;

/// What an HDF5 dataset holds, and how. We call one an array, because a dataset is something else here.
struct Description {
  /// The array's path from the root of the file that the user named.
  std::string path;
  /// The one member of a compound type that is read, or empty.
  std::string member{};
  /// Where a row holds several strings: the one that is read.
  std::optional<std::uint64_t> string_in_row{};

  /// Empty for a scalar.
  Lengths shape{};
  Element element{};
  H5D_layout_t layout = H5D_CONTIGUOUS;
  Lengths chunk{};
  std::vector<chunks::Filter> filters{};

  /// A scalar counts as one row.
  std::uint64_t rows() const { return shape.empty() ? 1 : shape[0]; }
  std::uint64_t elements_in_row() const;
  /// For people: "float32 (100, 3)".
  std::string type() const;
};

/// `part` is what follows the array's name in a field's, or empty. Throws a SampleError that says what cannot be read.
Description describe(hid_t dataset, std::string path, const std::string& part, const Limits& limits);

/// The array's shape. Throws SampleError if it has none, or a corrupt one.
Lengths shape_of(hid_t dataset);

}  // namespace dlfeed::formats::hdf5
