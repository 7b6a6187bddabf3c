#include "tables/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"

namespace dlfeed::tables {
namespace {

/// A number's parts of 64 bits, the lowest first.
using Limbs = std::array<std::uint64_t, Decimal::kMostBytes / 8>;

Limbs sign_extended(Bytes number, std::endian order) {
  Limbs limbs{};
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(limbs));
  const auto end = order == std::endian::little ? std::ranges::copy(number, bytes.begin()).out
                                                : std::ranges::reverse_copy(number, bytes.begin()).out;
  if (!number.empty() && end[-1] >= std::byte{0x80}) std::fill(end, bytes.end(), std::byte{0xFF});
  return limbs;
}

void negate(Limbs& limbs) {
  bool carries = true;
  for (std::uint64_t& limb : limbs) {
    limb = ~limb + (carries ? 1 : 0);
    carries = carries && limb == 0;
  }
}

std::string digits_of(Limbs limbs) {
  constexpr std::uint64_t kNineteenDigits = 10'000'000'000'000'000'000U;
  std::string digits;
  do {
    __uint128_t rest = 0;
    for (auto limb = limbs.rbegin(); limb != limbs.rend(); ++limb) {
      rest = rest << 64 | *limb;
      *limb = static_cast<std::uint64_t>(rest / kNineteenDigits);
      rest %= kNineteenDigits;
    }
    digits.insert(0, fmt::format("{:019}", static_cast<std::uint64_t>(rest)));
  } while (limbs != Limbs{});
  return digits;
}

double nearest_double(const Limbs& magnitude, int scale) {
  // Where a double holds both the number and the power of ten, their quotient is rounded only once.
  if (magnitude == Limbs{magnitude[0]} && magnitude[0] >> 53 == 0 && scale >= 0 && scale <= 22) {
    double power = 1;
    for (int i = 0; i < scale; ++i) power *= 10;
    return static_cast<double>(magnitude[0]) / power;
  }
  const std::string text = fmt::format("{}e{}", digits_of(magnitude), -std::int64_t{scale});
  return parse_as<double>(text).value_or(scale > 0 ? 0 : HUGE_VAL);
}

}  // namespace

void Decimal::convert(Bytes unscaled, std::endian order, std::byte* to) const {
  Limbs limbs = sign_extended(unscaled, order);
  if (dtype() == DType::kInt64) return store({to, 8}, 0, limbs[0]);
  const bool is_negative = limbs.back() >> 63 != 0;
  if (is_negative) negate(limbs);
  store({to, 8}, 0, (is_negative ? -1 : 1) * nearest_double(limbs, scale));
}

}  // namespace dlfeed::tables
