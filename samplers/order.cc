#include <algorithm>

#include "dlfeed/sampler.h"

namespace dlfeed {

std::size_t Order::read(std::uint64_t place, std::span<std::uint64_t> indices) const {
  const std::uint64_t end = size();
  const std::size_t count = std::min(indices.size(), end - std::min(place, end));
  for (std::size_t i = 0; i < count; ++i) indices[i] = index(place + i);
  return count;
}

void Order::look_up(std::span<std::uint64_t> places) const {
  for (std::uint64_t& place : places) place = index(place);
}

}  // namespace dlfeed
