#pragma once

#include "formats/format.h"

namespace dlfeed::formats::lmdb {

/// Opens the folder that holds `data.mdb`, or that file alone. Of our own datasets it reads a few pages, whatever their
/// size.
StoredPtr open_dataset(const Source& source);

/// Whether dlfeed wrote the dataset, or it is too corrupt to tell.
bool is_our_dataset(const Source& source);

}  // namespace dlfeed::formats::lmdb
