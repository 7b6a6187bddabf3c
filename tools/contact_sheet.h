#pragma once

#include <string>

#include "dlfeed/dataset.h"

namespace dlfeed::tools {

/// A PNG file of up to 24 samples from all over the dataset, each with its label, index and key. It shows the first
/// field that is an image, or an array of an image's shape, with the sample's annotations; without one it throws
/// ArgumentError.
std::string contact_sheet(const Dataset& dataset);

}  // namespace dlfeed::tools
