#pragma once

#include <cstdint>

namespace dlfeed {

/// What becomes of a last batch that is not full.
enum class LastBatch : std::uint8_t {
  kKeep,
  kDrop,
  kPad,  ///< Fillers from the start of the order complete it.
};

}  // namespace dlfeed
