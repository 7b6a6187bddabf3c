#include "loader/bottleneck.h"

#include <array>

namespace dlfeed {

std::string_view name_of(Bottleneck bottleneck) {
  return std::array{"trainer", "cpu", "storage"}[static_cast<std::size_t>(bottleneck)];
}

Bottleneck detail::bottleneck_of(double wait_fraction, const StageSeconds& seconds) {
  if (wait_fraction < 0.1) return Bottleneck::kTrainer;
  return seconds.storage > 0.2 * seconds.busy() ? Bottleneck::kStorage : Bottleneck::kCpu;
}

}  // namespace dlfeed
