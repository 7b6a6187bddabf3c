#pragma once

#include "dlfeed/dtype.h"

namespace dlfeed {

/// Both conversions round to nearest, ties to even, as the CPU's own instructions do.
Float16 to_float16(float value);
BFloat16 to_bfloat16(float value);

float to_float(Float16 value);
float to_float(BFloat16 value);

/// Narrows so that a second rounding, to 16 bits, gives what one direct rounding would.
float to_float_for_rounding(double value);

}  // namespace dlfeed
