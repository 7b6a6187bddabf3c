#pragma once

#include "formats/class_listing.h"

namespace dlfeed::formats::folder {

/// Follows links. Throws if there is no image.
ClassListing scan(const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::folder
