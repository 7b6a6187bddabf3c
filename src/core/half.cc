#include "core/half.h"

#include <bit>
#include <cmath>
#include <limits>

namespace dlfeed {
namespace {

/// Drops `count` low bits, rounding to nearest, ties to even.
std::uint32_t round_off(std::uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

}  // namespace

Float16 to_float16(float value) {
  const std::uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::fabs(value);
  std::uint32_t bits = 0x7E00;  // NaN
  if (size < 0x1p-14F) {
    bits = static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F));
  } else if (size < 65520.0F) {
    bits = round_off(std::bit_cast<std::uint32_t>(size) - ((127U - 15U) << 23), 13);
  } else if (!std::isnan(size)) {
    bits = 0x7C00;  // Infinity
  }
  return {static_cast<std::uint16_t>(sign | bits)};
}

BFloat16 to_bfloat16(float value) {
  if (std::isnan(value)) return {0x7FC0};
  return {static_cast<std::uint16_t>(round_off(std::bit_cast<std::uint32_t>(value), 16))};
}

float to_float(Float16 value) {
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  // In a float's fields the bits are the value over 2^112, subnormal or not.
  const float size = magnitude >= 0x7C00 ? std::bit_cast<float>(magnitude << 13 | 0x7F800000U)
                                         : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return (value.bits & 0x8000U) != 0 ? -size : size;
}

float to_float(BFloat16 value) { return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits) << 16); }

float to_float_for_rounding(double value) {
  const auto nearest = static_cast<float>(value);
  if (!std::isfinite(nearest) || nearest == value) return nearest;
  // Of the two neighbours take the odd one, which no coarser format sees as a tie.
  const auto toward_zero = std::bit_cast<std::uint32_t>(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1U : 0U);
  return std::bit_cast<float>(toward_zero | 1U);
}

}  // namespace dlfeed
