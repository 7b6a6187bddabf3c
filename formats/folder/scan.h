#pragma once

#include "formats/folder/listing.h"

namespace dlfeed::formats::folder {

/// Follows links. Throws if there is no image.
Listing scan(const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::folder
