#pragma once

#include "formats/format.h"

namespace dlfeed::formats::lmdb {

/// Makes the folder `path`, with `data.mdb` and the offset table in it.
std::unique_ptr<FormatWriter> create_dataset(const std::filesystem::path& path, const WriterOptions& options);

}  // namespace dlfeed::formats::lmdb
