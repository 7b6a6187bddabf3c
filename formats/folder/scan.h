#pragma once

#include "formats/class_listing.h"

namespace dlfeed::formats::folder {

/// Lists the images under the source's folder, following links. Throws if there is none.
ClassListing scan(const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::folder
