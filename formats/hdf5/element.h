#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dlfeed/dtype.h"
#include "formats/hdf5/library.h"

namespace dlfeed::formats::hdf5 {

/// An HDF5 type, in our terms.
struct Element {
  enum class Class : std::uint8_t { kNumbers, kFixedString, kOpaque, kVaryingString, kVaryingNumbers };

  Class of = Class::kNumbers;
  /// The dtype of its numbers, as h5py gives them.
  DType dtype = DType::kUInt8;
  /// The axes of an HDF5 array type.
  std::vector<hsize_t> axes{};
  /// Its size in memory, as the library reads it.
  std::size_t bytes = 0;
  bool is_big_endian = false;
  /// The stored bits are not those of `dtype`, so only the library can read them.
  bool needs_conversion = false;
  H5T_str_t padding = H5T_STR_NULLPAD;

  bool varies() const { return of == Class::kVaryingString || of == Class::kVaryingNumbers; }
  bool is_string() const { return of == Class::kFixedString || of == Class::kVaryingString; }
};

/// Throws a SampleError that names a type which is neither numbers nor strings.
Element element_of(hid_t type);

/// What to ask the library for, to get `element_of(type)`.
Id memory_type(hid_t type, const Element& element);

/// The little-endian type that h5py reads as `dtype`. NumPy has no bfloat16, so that is its bits, as uint16.
Id stored_type(DType dtype);

}  // namespace dlfeed::formats::hdf5
