#pragma once

#include "formats/format.h"

namespace dlfeed::formats::lmdb {

/// Opens the folder that holds `data.mdb`, or that file alone. Of our own datasets it reads a few pages, whatever their
/// size.
DatasetPtr open_dataset(const Source& source);

/// As `Format::is_ours`.
bool is_our_dataset(const std::filesystem::path& path);

}  // namespace dlfeed::formats::lmdb
