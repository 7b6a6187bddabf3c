#pragma once

#include <cstddef>
#include <span>

#include "dlfeed/dtype.h"

namespace dlfeed {

/// Whether it is an integer type, or bool.
inline bool is_whole(DType dtype) { return dtype < DType::kFloat16; }
inline bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

/// Converts `count` elements as NumPy's `astype` does, at any alignment. Where NumPy leaves the result open, a float is
/// held to the integer type's range, and NaN becomes 0. Throws ArgumentError from complex to real.
void cast_elements(const void* from, DType from_dtype, void* to, DType to_dtype, std::size_t count);

/// Sets every element to `value`, converted as by `cast_elements`.
void fill_elements(std::span<std::byte> elements, DType dtype, double value);

/// Whether any of the elements is an integer that the integer type `to` cannot hold.
bool cast_wraps(std::span<const std::byte> elements, DType from, DType to);

}  // namespace dlfeed
