#pragma once

#include "dlfeed/tune.h"
#include "tune/recoding.h"

namespace dlfeed::tuning {

/// What would raise the rate, judged from the stage times of `result.best`, which must not be empty.
std::vector<Advice> advise(const TuneResult& result, const Blocks& blocks, const std::optional<Shrinking>& shrinking,
                           const std::optional<Recoding>& repacking);

}  // namespace dlfeed::tuning
