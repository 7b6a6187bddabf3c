#pragma once

#include "dlfeed/stats.h"

namespace dlfeed::detail {

/// As `Stats::bottleneck` says.
Bottleneck bottleneck_of(double wait_fraction, const StageSeconds& seconds);

}  // namespace dlfeed::detail
