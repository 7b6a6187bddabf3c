#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace dlfeed {

/// What to do with a last batch that is not full. A filler is a repeated sample, whose `_valid` is false.
enum class LastBatch : std::uint8_t {
  kKeep,
  kDrop,
  kPad,  ///< Fillers from the start of the order complete it.
};

}  // namespace dlfeed

#pragma GCC visibility pop
