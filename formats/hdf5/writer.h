#pragma once

#include "formats/format.h"

namespace dlfeed::formats::hdf5 {

std::unique_ptr<FormatWriter> create_dataset(const std::filesystem::path& path, const WriterOptions& options);

}  // namespace dlfeed::formats::hdf5
