#pragma once

#include "core/bytes.h"
#include "dlfeed/file_system.h"

namespace dlfeed::formats::hdf5 {

/// The library walks an index one node at a time, and on a mount each is a round trip. Given metadata that it has just
/// read, this asks the kernel for all the nodes that that points to. A wrong guess costs only a needless read.
void prefetch_children(const RandomAccessFile& file, Bytes node);

}  // namespace dlfeed::formats::hdf5
