#pragma once

#include <dlfeed/dlfeed.h>

#include <algorithm>

/// A map sees a whole sample. This one rejects silence, and leaves each other wave's peak for `loudest_peak`.
inline void measure_peak(dlfeed::MapContext& context) {
  const float peak = std::ranges::max(context.sample["wave"].as<float>());
  if (peak == 0) throw dlfeed::Skip();
  context.object = peak;
}

/// A collate function makes one object of those that the map has left for a batch's rows.
inline std::any loudest_peak(dlfeed::CollateContext& context) {
  float loudest = 0;
  for (const std::any& peak : context.objects) loudest = std::max(loudest, std::any_cast<float>(peak));
  return loudest;
}
