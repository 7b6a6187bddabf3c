#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "image/jpeg/huffman.h"
#include "image/jpeg/tables.h"

namespace dlfeed::image::jpeg {

/// A step that takes up to three symbols, and stores their coefficients.
///
/// The last value is all the bits taken, as a number, plus `bias`, which cancels the codes among them and gives the
/// sign. So only the first bit of that value has to lie in the window.
struct DecodeStep : StretchOf<96> {
  /// 64 less the bits taken, modulo 64.
  std::uint8_t shift;
  std::uint8_t mask;
  std::uint16_t advance;
  /// For the next two positions: the values before the last, or zeros.
  std::array<std::int8_t, 2> before;
  std::int16_t bias;

  static constexpr unsigned kDcWindow = 9;
  static constexpr unsigned kSingleWindow = 8;
  static constexpr unsigned kChainWindow = 11;
  static constexpr std::size_t kChainReach = 3;

  /// Where the window is too narrow to tell, the step takes no bits and adds this to the position. That parks the lane
  /// until the end of the round, so no step needs a branch.
  static constexpr std::size_t kStall = kLanePositions;
  static constexpr std::size_t kPositions = kLanePositions + kStall;

  bool is_missing() const { return shift == 0; }
  std::int16_t value_in(std::uint64_t stream) const { return static_cast<std::int16_t>((stream >> shift) + bias); }

  [[gnu::always_inline]] static void fill_singles(const HuffmanCode& codes, std::span<DecodeStep> table) {
    fill<0>(codes, table, nullptr);
  }

  [[gnu::always_inline]] static void fill_chains(const HuffmanCode& codes, std::span<DecodeStep> table) {
    Narrower narrower;
    fill<2>(codes, table, &narrower);
  }

 private:
  // From here on a step is one number, which the compiler can vectorise.
  static constexpr std::uint64_t kMissing = kStall << 16;

  /// After its first symbol, the rest of a window is a narrower table. These are made when first needed, by the room
  /// that is left in `before`. The table of n steps starts at n, and n is its bit in `made`.
  struct Narrower {
    std::array<std::array<std::uint64_t, 1 << (kChainWindow - 1)>, 2> tables;
    std::array<std::size_t, 2> made{};

    template <unsigned kRoom>
    [[gnu::always_inline]] const std::uint64_t* table(const HuffmanCode& codes, std::size_t count) {
      std::uint64_t* const steps = &tables[kRoom][count];
      if ((std::exchange(made[kRoom], made[kRoom] | count) & count) == 0)
        fill<kRoom>(codes, std::span(steps, count), this);
      return steps;
    }
  };

  /// `digits` are those of any value with the wanted sign.
  static std::uint64_t single(unsigned code, const Symbol& symbol, unsigned digits) {
    const int bias = symbol.value(digits) - static_cast<int>(code << symbol.size | digits);
    return (64 - symbol.bits()) | symbol.mask << 8 | symbol.advance << 16 | static_cast<std::uint64_t>(bias) << 48;
  }

  template <unsigned kRoom, typename Step>
  [[gnu::always_inline]] static void fill(const HuffmanCode& codes, std::span<Step> table, Narrower* narrower) {
    Step* to = table.data();
    codes.for_each(static_cast<unsigned>(std::countr_zero(table.size())), [&](unsigned code, const Symbol& symbol) {
      const std::size_t count = table.size() >> symbol.length;
      Step* const from = std::exchange(to, to + count);
      if (symbol.size == 0) return repeat(single(code, symbol, 0), count, from);
      if (count == 1 || symbol.bits() > kMostStepBits) return repeat(kMissing, count, from);
      if constexpr (kRoom > 0) {
        // In under three bits, a second symbol is too rare to be worth a table.
        const std::size_t rest = count >> symbol.size;
        if (symbol.advance <= kRoom && rest >= 8) {
          const std::uint64_t* const rests =  // NOLINTNEXTLINE(bugprone-branch-clone): they differ with room for two.
              symbol.advance == kRoom ? narrower->table<0>(codes, rest) : narrower->table<kRoom - 1>(codes, rest);
          for (unsigned digits = 0; digits < 1U << symbol.size; ++digits)
            chain(code, symbol, digits, {rests, rest}, from + digits * rest);
          return;
        }
      }
      repeat(single(code, symbol, 0), count / 2, from);
      repeat(single(code, symbol, 1U << (symbol.size - 1)), count / 2, from + count / 2);
    });
    repeat(kMissing, static_cast<std::size_t>(table.data() + table.size() - to), to);
  }

  template <typename Step>
  [[gnu::always_inline]] static void repeat(std::uint64_t step, std::size_t count, Step* to) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i, &step, sizeof(step));
  }

  /// Puts one symbol, with this value, before each of `rests`.
  template <typename Step>
  [[gnu::always_inline]] static void chain(unsigned code, const Symbol& symbol, unsigned digits,
                                           std::span<const std::uint64_t> rests, Step* __restrict to) {
    constexpr std::uint64_t kFirstBefore = std::uint64_t{0xFF} << 32;
    const std::uint64_t alone = single(code, symbol, digits);
    const std::uint64_t value = std::uint64_t{static_cast<std::uint8_t>(symbol.value(digits))}
                                << (24 + 8 * symbol.advance);
    const std::uint64_t more = value + (symbol.advance << 16) - symbol.bits();
    const std::uint64_t prefix = std::uint64_t{code << symbol.size | digits} << 48;
    const std::int64_t least_shift = 64 - kMostStepBits + symbol.bits();
    for (std::size_t eight = 0; eight < rests.size(); eight += 8) {
      for (std::size_t i = eight; i < eight + 8; ++i) {
        const std::uint64_t rest = rests[i];
        const std::uint64_t chained =
            (rest & ~kFirstBefore) + ((rest & kFirstBefore) << 8) + more - (prefix << (-rest % 64));
        const std::uint64_t step = static_cast<std::int64_t>(rest % 64) >= least_shift ? chained : alone;
        std::memcpy(to + i, &step, sizeof(step));
      }
    }
  }
};

}  // namespace dlfeed::image::jpeg
