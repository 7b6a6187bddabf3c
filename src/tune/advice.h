#pragma once

#include "dlfeed/tune.h"
#include "tune/shrinking.h"

namespace dlfeed::tuning {

/// From the stage times of `result.best`, which is not empty.
std::vector<Advice> advise(const TuneResult& result, const Blocks& blocks, const std::optional<Shrinking>& shrinking);

}  // namespace dlfeed::tuning
