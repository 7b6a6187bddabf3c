#pragma once

#include "core/clock.h"
#include "dlfeed/tune.h"
#include "tune/trial_log.h"

/// The parts of this folder fit together so: the `search` chooses the settings to try, and `Trials` measures each with
/// a real loader. `try_conversions` measures other ways to store the data, `advise` says what would help, and the
/// `as_*` files format the result.
namespace dlfeed::tuning {

/// `dlfeed::tune`, with the clock that it measures by. Tests pass a simulated one.
TuneResult tune(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneOptions& options,
                const detail::Clock& clock);

/// Runs one trial with the record's settings, and adds to the record. Returns false, with nothing added, to stop.
using RunTrial = std::function<bool(TrialLog::Record& record)>;

/// Searches the workers and batch sizes of a `dlfeed.torch.DataLoader`, whose trials only Python can run.
TuneResult tune_pytorch_loader(const RunTrial& run_trial, const TuneOptions& options);

}  // namespace dlfeed::tuning
