#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "image/jpeg/huffman.h"
#include "image/jpeg/tables.h"

namespace dlfeed::image::jpeg {

/// A step that stores one coefficient, or two that are neighbours. All zeros where the window is too narrow to tell.
///
/// The last value is all the bits taken, as a number, plus `bias`, which cancels the codes among them and gives the
/// sign. So only a value's first bit has to lie in the window.
struct DecodeStep {
  std::uint8_t bits;
  /// 64 less `bits`.
  std::uint8_t shift;
  std::uint8_t advance;
  std::uint8_t mask;
  /// For the position after the current one. With one symbol it is 0, and may be overwritten.
  std::int16_t first;
  std::int16_t bias;

  static constexpr unsigned kDcWindow = 9;
  static constexpr unsigned kSingleWindow = 8;
  static constexpr unsigned kChainWindow = 11;
  static constexpr std::size_t kChainReach = 2;

  bool is_missing() const { return shift == 0; }
  std::int16_t value_in(std::uint64_t stream) const { return static_cast<std::int16_t>((stream >> shift) + bias); }

  static DecodeStep parked() { return {0, 63, 0, 0, 0, 0}; }

  [[gnu::always_inline]] static void fill_singles(const HuffmanCode& codes, std::span<DecodeStep> table) {
    const auto window = static_cast<unsigned>(std::countr_zero(table.size()));
    DecodeStep* to = table.data();
    codes.for_each(window, [&](unsigned code, const Symbol& symbol) {
      const std::size_t count = table.size() >> symbol.length;
      if (symbol.size == 0) {
        to = repeat(single(code, symbol, 0), count, to);
      } else if (count == 1 || symbol.bits() > kMostStepBits) {
        to = repeat({}, count, to);
      } else {
        to = repeat(single(code, symbol, 0), count / 2, to);
        to = repeat(single(code, symbol, 1U << (symbol.size - 1)), count / 2, to);
      }
    });
    repeat({}, static_cast<std::size_t>(table.data() + table.size() - to), to);
  }

  /// After a short symbol with no zeros before it, the rest of the window is a narrower table of single steps.
  [[gnu::always_inline]] static void fill_chains(const HuffmanCode& codes, std::span<DecodeStep> table) {
    fill_singles(codes, table);
    // The table of n steps starts at n.
    std::array<DecodeStep, 1 << (kChainWindow - 1)> narrower;
    std::size_t made = 0;
    codes.for_each(kChainWindow - 3, [&](unsigned code, const Symbol& symbol) {
      if (symbol.advance != 1 || symbol.size == 0 || symbol.bits() > kChainWindow - 2) return;
      const std::size_t count = table.size() >> symbol.bits();
      const std::span<DecodeStep> seconds(&narrower[count], count);
      if ((std::exchange(made, made | count) & count) == 0) fill_singles(codes, seconds);
      for (unsigned digits = 0; digits < 1U << symbol.size; ++digits) {
        const unsigned prefix = code << symbol.size | digits;
        chain(prefix, symbol.bits(), symbol.value(digits), seconds, &table[prefix * count]);
      }
    });
  }

 private:
  /// `digits` are those of any value with the wanted sign.
  static DecodeStep single(unsigned code, const Symbol& symbol, unsigned digits) {
    return {static_cast<std::uint8_t>(symbol.bits()),
            static_cast<std::uint8_t>(64 - symbol.bits()),
            static_cast<std::uint8_t>(symbol.advance),
            static_cast<std::uint8_t>(symbol.mask),
            0,
            static_cast<std::int16_t>(symbol.value(digits) - static_cast<int>(code << symbol.size | digits))};
  }

  // These two treat a step as one number, which the compiler can vectorise.

  [[gnu::always_inline]] static DecodeStep* repeat(DecodeStep step, std::size_t count, DecodeStep* to) {
    const auto number = std::bit_cast<std::uint64_t>(step);
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i, &number, sizeof(number));
    return to + count;
  }

  [[gnu::always_inline]] static void chain(std::uint64_t prefix, std::uint64_t prefix_bits, int value,
                                           std::span<const DecodeStep> seconds, DecodeStep* __restrict to) {
    const std::uint64_t more =
        prefix_bits - (prefix_bits << 8) + (1 << 16) + (std::uint64_t{static_cast<std::uint16_t>(value)} << 32);
    for (std::size_t i = 0; i < seconds.size(); ++i) {
      std::uint64_t second = 0;
      std::uint64_t alone = 0;
      std::memcpy(&second, &seconds[i], sizeof(second));
      std::memcpy(&alone, to + i, sizeof(alone));
      const auto second_bits = static_cast<std::int64_t>(second & 0xFF);
      const bool fits = second_bits != 0 && second_bits <= static_cast<std::int64_t>(kMostStepBits - prefix_bits);
      const std::uint64_t step = fits ? second + more - (prefix << 48 << second_bits) : alone;
      std::memcpy(to + i, &step, sizeof(step));
    }
  }
};

}  // namespace dlfeed::image::jpeg
