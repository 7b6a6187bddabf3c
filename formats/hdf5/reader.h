#pragma once

#include "formats/format.h"

namespace dlfeed::formats::hdf5 {

/// Opens any HDF5 file: ours by its metadata, and others' by their arrays.
StoredPtr open_dataset(const Source& source);

/// Whether dlfeed wrote the file, or it is too corrupt to tell.
bool is_our_dataset(const Source& source);

}  // namespace dlfeed::formats::hdf5
