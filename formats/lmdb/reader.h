#pragma once

#include "formats/format.h"

namespace dlfeed::formats::lmdb {

/// Opens the folder that holds `data.mdb`, or that file alone. It reads a few pages, whatever the dataset's size.
DatasetPtr open_dataset(const Source& source);

}  // namespace dlfeed::formats::lmdb
