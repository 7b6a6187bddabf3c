#pragma once

#include "dlfeed/file_system.h"

namespace dlfeed::io {

/// Does for a remote store what the page cache does for a mount. Small reads are rounded up and kept for a while, a run
/// of reads that go forward is read ahead of, and `prefetch` is followed. Planned reads pass it by.
FileSystemPtr with_buffering(const FileSystemPtr& source);

}  // namespace dlfeed::io
