#pragma once

#include "formats/format.h"

namespace dlfeed {

/// The dataset of a folder of `images` with `metadata` that lists them. If that has one row for each image, the samples
/// keep the folder's order and fingerprint, so a loader's state does not depend on whether the metadata is read.
/// Otherwise they are its rows, with a warning if it leaves images out.
formats::StoredPtr with_metadata(formats::StoredPtr images, formats::StoredPtr metadata, const formats::Source& folder);

}  // namespace dlfeed
