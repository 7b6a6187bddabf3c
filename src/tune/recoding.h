#pragma once

#include <optional>
#include <string>

#include "core/clock.h"
#include "dlfeed/loader.h"

/// What storing the images in another way would do, as measured on a few samples.
namespace dlfeed::tuning {

struct Recoding {
  /// Factors: by which the CPU's work falls, and the stored bytes.
  double less_work;
  double fewer_bytes;
  /// `SlowImageStats::share`, for the samples as they are.
  double slow_share;
};

/// For `dl-convert --max-side`.
struct Shrinking : Recoding {
  int max_side;
  /// A sentence, after a space, on fields that may have to shrink too but would not. Otherwise empty.
  std::string caveat{};
};

/// Empty where there are no images, or they are not much larger than `side_in_batch` needs.
std::optional<Shrinking> try_shrinking(const Dataset& dataset, const LoaderOptions& loader, std::int64_t side_in_batch,
                                       const detail::Clock& clock);

/// For `dl-convert --repack`. Empty where that would change no image.
std::optional<Recoding> try_repacking(const Dataset& dataset, const LoaderOptions& loader, const detail::Clock& clock);

}  // namespace dlfeed::tuning
