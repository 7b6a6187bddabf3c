#pragma once

#include <cstddef>
#include <span>

#include "dlfeed/dtype.h"

namespace dlfeed {

/// Turns big-endian numbers into native ones. The two parts of a complex number keep their places.
void swap_byte_order(std::span<std::byte> numbers, DType dtype);

}  // namespace dlfeed
