#pragma once

#include "dlfeed/dataset.h"
#include "dlfeed/stats.h"

namespace dlfeed::detail {

/// Fills in the advice of `stats.requests`, which must be set.
void advise_on_requests(Stats& stats, const DatasetPtr& dataset, bool has_block_order);

/// The two sentences of that advice. Each is empty where it does not apply.
std::string advice_on_cache(const RequestStats& requests);
std::string advice_on_blocks(const RequestStats& requests);

}  // namespace dlfeed::detail
