#pragma once

#include <memory>

#include "chunks/chunked_array.h"
#include "formats/hdf5/description.h"
#include "formats/hdf5/driver.h"

namespace dlfeed::formats::hdf5 {

/// Finds every chunk of an array, so that it can be read with no further call of the library. Null where only the
/// library can read it. `element_bytes` is the size of an element in the file.
std::unique_ptr<chunks::ChunkedArray> index_chunks(Container& container, hid_t dataset, const Description& array,
                                                   std::size_t element_bytes);

}  // namespace dlfeed::formats::hdf5
