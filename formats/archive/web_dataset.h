#pragma once

#include "formats/archive/samples.h"

namespace dlfeed::formats::archive {

/// Files that share their name up to the first dot make a sample, with a field for each extension. A field that no more
/// than half of the samples have is left out with a warning, unless the user asks for it, and so are stray files.
Samples web_dataset(const Archive& archive, const std::vector<std::size_t>& members, const Source& source,
                    Warnings& warnings);

}  // namespace dlfeed::formats::archive
