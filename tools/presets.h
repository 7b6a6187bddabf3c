#pragma once

#include <string>

#include "dlfeed/loader.h"

namespace dlfeed::tools {

/// The loader that `dl-tune` tries, which makes batches of any dataset. `preset` is "train", "eval", "none", or empty
/// for "train" where there are image files. `size` is the side of the images in a batch.
LoaderOptions loader_for(const Schema& schema, const std::string& preset, int size);

}  // namespace dlfeed::tools
