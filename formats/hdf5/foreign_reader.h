#pragma once

#include <memory>

#include "formats/format.h"
#include "formats/hdf5/driver.h"

namespace dlfeed::formats::hdf5 {

/// Opens a file that others wrote, during a visit of the container.
StoredPtr open_foreign(const Source& source, const std::shared_ptr<Container>& container, hid_t file);

}  // namespace dlfeed::formats::hdf5
