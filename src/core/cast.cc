#include "core/cast.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/half.h"

namespace dlfeed {
namespace {

template <typename T>
constexpr bool kIsComplex = dtype_of<T>() >= DType::kComplex64;

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <typename T>
constexpr bool kIsInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <typename To, typename From>
To cast(From value) {
  if constexpr (kIsHalf<From>) {
    return cast<To>(to_float(value));
  } else if constexpr (kIsComplex<From>) {
    return To(value);
  } else if constexpr (kIsComplex<To>) {
    return To(cast<typename To::value_type>(value));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(to_float_for_rounding(static_cast<double>(value)));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(to_float_for_rounding(static_cast<double>(value)));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Range = std::numeric_limits<To>;
    if (value <= static_cast<From>(Range::min())) return Range::min();
    if (value >= static_cast<From>(Range::max())) return Range::max();
    return std::isnan(value) ? To{0} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
T read_element(const std::byte* at) {
  // A stored bool may be any byte, which C++ does not allow in a `bool`.
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value{};
  std::memcpy(&value, at, sizeof(T));
  return static_cast<T>(value);
}

/// Calls `visitor` with a value of the dtype's C++ type.
template <typename Visitor>
void visit(DType dtype, Visitor visitor) {
  [&]<typename... Types>(Types... examples) { ((dtype == dtype_of<Types>() ? visitor(examples) : void()), ...); }(
      bool{}, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{}, std::int16_t{},
      std::int32_t{}, std::int64_t{}, Float16{}, BFloat16{}, float{}, double{}, std::complex<float>{},
      std::complex<double>{});
}

}  // namespace

void cast_elements(const void* from, DType from_dtype, void* to, DType to_dtype, std::size_t count) {
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  visit(from_dtype, [&]<typename From>(From /*example*/) {
    visit(to_dtype, [&]<typename To>(To /*example*/) {
      if constexpr (kIsComplex<From> && !kIsComplex<To>) {
        fail<ArgumentError>("Casting {} to {} would lose the imaginary parts.", name_of(from_dtype), name_of(to_dtype));
      } else {
        for (std::size_t i = 0; i < count; ++i) {
          const To value = cast<To>(read_element<From>(source + i * sizeof(From)));
          std::memcpy(target + i * sizeof(To), &value, sizeof(To));
        }
      }
    });
  });
}

bool cast_wraps(std::span<const std::byte> elements, DType from, DType to) {
  bool wraps = false;
  visit(from, [&]<typename From>(From /*example*/) {
    visit(to, [&]<typename To>(To /*example*/) {
      if constexpr (kIsInteger<From> && kIsInteger<To>) {
        unsigned outside = 0;
        for (std::size_t at = 0; at < elements.size(); at += sizeof(From))
          outside |= std::in_range<To>(read_element<From>(&elements[at])) ? 0U : 1U;
        wraps = outside != 0;
      }
    });
  });
  return wraps;
}

void fill_elements(std::span<std::byte> elements, DType dtype, double value) {
  visit(dtype, [&]<typename T>(T /*example*/) {
    const T element = cast<T>(value);
    for (std::size_t at = 0; at < elements.size(); at += sizeof(T)) std::memcpy(&elements[at], &element, sizeof(T));
  });
}

}  // namespace dlfeed
