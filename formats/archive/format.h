#pragma once

#include "formats/format.h"

/// `Archive` lists the files of a tar (`tar.h`) or a zip file (`formats/zip.h`), and reads them. `samples.h` then makes
/// samples of those, as class folders or as a WebDataset. libarchive is wrapped in `formats/libarchive.h`.
namespace dlfeed::formats::archive {

extern const Format kFormat;

}  // namespace dlfeed::formats::archive
