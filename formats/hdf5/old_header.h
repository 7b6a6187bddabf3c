#pragma once

#include <cstdint>

#include "formats/hdf5/library.h"

namespace dlfeed::formats::hdf5 {

/// Object headers of version 1, which h5py writes by default, have no checksum, and HDF5 1.10 trusts the sizes in them:
/// one wrong byte can make it write past a buffer. This throws SampleError if a type, a fill value or compact data does
/// not fit its message. `address` is that of a hard link in `group`.
void check_old_header(hid_t group, std::uint64_t address);

}  // namespace dlfeed::formats::hdf5
