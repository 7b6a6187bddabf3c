#pragma once

#include "dlfeed/limits.h"
#include "formats/hdf5/driver.h"

namespace dlfeed::formats::hdf5 {

/// During a visit of the container: opens each source of a virtual array, and throws an error that names the first that
/// is missing, unreadable or too small. The library would give the fill value in its place, without a word.
void check_virtual_sources(Container& container, hid_t dataset, const Limits& limits);

}  // namespace dlfeed::formats::hdf5
