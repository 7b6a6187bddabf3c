#pragma once

#include "core/bytes.h"
#include "dlfeed/dtype.h"

namespace dlfeed::tables {

/// A number that is stored as an integer, to be divided by ten to the power of `scale`.
struct Decimal {
  static constexpr std::size_t kMostBytes = 32;

  /// int64 where that holds all values exactly, and else float64.
  DType dtype() const { return scale == 0 && precision <= 18 ? DType::kInt64 : DType::kFloat64; }

  /// Writes the nearest value of `dtype()`. `unscaled` is in two's complement, and has up to `kMostBytes`.
  void convert(Bytes unscaled, std::endian order, std::byte* to) const;

  int precision = 0;
  int scale = 0;
};

}  // namespace dlfeed::tables
