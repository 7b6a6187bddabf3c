#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace dlfeed::image::jpeg {

/// Each Huffman step waits for the one before it, for some 15 cycles in which the CPU could do several. So several
/// lanes, each with its own part of the stream, take their steps in turn. This calls `visit` with each lane's number as
/// a constant, which lets their states stay in registers.
template <std::size_t kLanes, typename Visit>
[[gnu::always_inline]] inline void for_each_lane(Visit visit) {
  [&]<std::size_t... kLane>(std::index_sequence<kLane...>) __attribute__((always_inline)) {
    (visit(std::integral_constant<std::size_t, kLane>()), ...);
  }
  (std::make_index_sequence<kLanes>());
}

}  // namespace dlfeed::image::jpeg
