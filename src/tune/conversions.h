#pragma once

#include <optional>
#include <string>

#include "core/clock.h"
#include "dlfeed/convert.h"
#include "dlfeed/tune.h"

namespace dlfeed::tuning {

/// What the loader gave on a sample of the data, after `dl-convert` had written that to a local disk.
struct ConversionTrial {
  std::uint64_t samples = 0;
  double samples_per_second = 0;
  /// Factors: by which it was faster than before, and by which the bytes that a sample reads fell.
  double faster = 1;
  double fewer_bytes = 1;
  /// `SlowImageStats::share`, before.
  double slow_share = 0;
};

/// For `dl-convert --max-side`.
struct Shrinking : ConversionTrial {
  int max_side;
  /// A sentence, after a space, on fields that may have to shrink too but would not. Otherwise empty.
  std::string caveat{};
};

/// The conversions that could help. Each is empty where it would change nothing, or could not be tried.
struct Conversions {
  std::optional<ConversionTrial> rechunking{};
  std::optional<Shrinking> shrinking{};
  std::optional<ConversionTrial> repacking{};
};

/// Converts a sample into a temporary folder in each way, and runs the loader with `settings` on the old and the new
/// data in turns. `side_in_batch` is the longer side of the images in a batch, or 0. Throws Stopped.
Conversions try_conversions(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneSettings& settings,
                            std::int64_t side_in_batch, const TuneOptions& options, const detail::Clock& clock);

}  // namespace dlfeed::tuning
