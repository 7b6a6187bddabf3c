#pragma once

#include "formats/archive/samples.h"

namespace dlfeed::formats::archive {

/// The images among these members, as the unpacked folder would give them.
Samples class_folders(const Archive& archive, std::vector<std::size_t> images, const Source& source,
                      Warnings& warnings);

}  // namespace dlfeed::formats::archive
