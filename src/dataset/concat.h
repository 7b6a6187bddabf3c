#pragma once

#include <string>
#include <vector>

#include "dlfeed/dataset.h"

namespace dlfeed {

/// `concat`, with a name for each part to use in errors.
DatasetPtr concat(std::vector<DatasetPtr> parts, const std::vector<std::string>& names);

}  // namespace dlfeed
