#pragma once

#include "core/clock.h"
#include "dlfeed/tune.h"

/// The parts of this folder fit together so: the `search` chooses the settings to try, and `Trials` measures each with
/// a real loader. `advise` says what would help beyond the settings, and the `as_*` files format the result.
namespace dlfeed::tuning {

/// `dlfeed::tune`, with the clock that it measures by. Tests pass a simulated one.
TuneResult tune(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneOptions& options,
                const detail::Clock& clock);

}  // namespace dlfeed::tuning
