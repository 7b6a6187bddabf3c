#pragma once

#include <cstdint>

#include "dlfeed/file_system.h"
#include "formats/hdf5/library.h"

namespace dlfeed::formats::hdf5 {

/// Object headers of version 1, which h5py writes by default, have no checksum, and HDF5 1.10 trusts the sizes in them:
/// one wrong byte can make it write past a buffer. This throws SampleError if a type, a fill value or compact data does
/// not fit its message. `address` is that of a hard link in `group`.
void check_old_header(hid_t group, std::uint64_t address);

/// What a file's superblock says.
struct Addressing {
  /// Addresses do not count the user block.
  std::uint64_t base = 0;
  /// Whether both addresses and lengths have 64 bits.
  bool has_64_bits = true;
};

void check_old_header(const RandomAccessFile& file, const Addressing& addressing, std::uint64_t address);

}  // namespace dlfeed::formats::hdf5
