#pragma once

#include "formats/format.h"

namespace dlfeed::formats::hdf5 {

/// Opens any HDF5 file: ours by its metadata, and others' by their arrays.
DatasetPtr open_dataset(const Source& source);

}  // namespace dlfeed::formats::hdf5
