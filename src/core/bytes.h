#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>

namespace dlfeed {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8,
              "the stored format is that of 64-bit little-endian machines");

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// From any alignment. The caller has checked that the bytes are there.
template <typename T>
T load(Bytes bytes, std::size_t offset = 0) {
  static_assert(std::is_trivially_copyable_v<T>);
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

template <typename T>
T load_big_endian(Bytes bytes, std::size_t offset = 0) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) value = value << 8 | std::to_integer<std::uint64_t>(bytes[offset + i]);
  return static_cast<T>(value);
}

template <typename T>
void store(std::span<std::byte> bytes, std::size_t offset, const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::memcpy(bytes.data() + offset, &value, sizeof(T));
}

/// `memcpy` that also takes an empty source, whose pointer may be null.
inline void copy_bytes(Bytes from, void* to) {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

/// Whether `length` bytes from `offset` lie within `size`, whatever the numbers.
inline bool fits(std::uint64_t offset, std::uint64_t length, std::uint64_t size) {
  return offset <= size && length <= size - offset;
}

template <typename T>
constexpr T divide_up(T value, T divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <typename T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The product of `factor` and all lengths, or the largest uint64 if that overflows.
template <typename Lengths>
std::uint64_t product(const Lengths& lengths, std::uint64_t factor = 1) {
  for (const std::uint64_t length : lengths) {
    if (__builtin_mul_overflow(factor, length, &factor)) factor = std::numeric_limits<std::uint64_t>::max();
  }
  return factor;
}

}  // namespace dlfeed
