#pragma once

#include <optional>
#include <string>

#include "core/clock.h"
#include "dlfeed/loader.h"

namespace dlfeed::tuning {

/// What `dl-convert --max-side` would do, as measured on a few samples.
struct Shrinking {
  int max_side;
  /// Factors: by which the CPU's work falls, and the stored bytes.
  double less_work;
  double fewer_bytes;
  /// A sentence, after a space, on fields that may have to shrink too but would not. Otherwise empty.
  std::string caveat{};
};

/// Empty where there are no images, or they are not much larger than `side_in_batch` needs.
std::optional<Shrinking> try_shrinking(const Dataset& dataset, const LoaderOptions& loader, std::int64_t side_in_batch,
                                       const detail::Clock& clock);

}  // namespace dlfeed::tuning
