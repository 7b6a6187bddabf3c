#pragma once

#include "dlfeed/tune.h"
#include "tune/conversions.h"

namespace dlfeed::tuning {

/// What would raise the rate of `result.best`, which must not be empty. A cure that was not tried gets an upper bound,
/// from the times of the stages.
std::vector<Advice> advise(const TuneResult& result, const Blocks& blocks, const Conversions& conversions);

}  // namespace dlfeed::tuning
