#pragma once

#include "formats/format.h"

namespace dlfeed::formats::hdf5 {

/// Opens any HDF5 file: ours by its metadata, and others' by their arrays.
DatasetPtr open_dataset(const Source& source);

/// As `Format::is_ours`.
bool is_our_dataset(const std::filesystem::path& path);

}  // namespace dlfeed::formats::hdf5
