#pragma once

#include "dlfeed/convert.h"

namespace dlfeed {

/// `convert`, for options that are known to be valid. It gives no warning about them.
ConvertSummary convert_unchecked(const Dataset& source, const std::filesystem::path& destination,
                                 const ConvertOptions& options);

}  // namespace dlfeed
