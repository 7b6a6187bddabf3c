#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "image/jpeg/huffman.h"
#include "image/jpeg/tables.h"

namespace dlfeed::image::jpeg {

/// A scanning lane's state is one number of 32 bits: its place in the stream in this many, and its position above them.
inline constexpr unsigned kPlaceBits = 20;

/// A step that passes over as many symbols as its window shows, and keeps no values. The state becomes
/// (state + increase) | mask. Both are 0 where the window shows none, so the lane stands still to the end of the round.
struct ScanStep : StretchOf<48> {
  /// Its low bits are the bits taken.
  std::uint32_t increase;
  std::uint32_t mask;

  static constexpr unsigned kDcWindow = 8;
  static constexpr unsigned kSingleWindow = 9;
  static constexpr unsigned kChainWindow = 10;
  static constexpr std::size_t kChainReach = 10;
  static constexpr std::size_t kPositions = kLanePositions;
  static_assert(kPositions >> (32 - kPlaceBits) == 0);

  static ScanStep of(const Symbol& symbol) {
    return {{}, symbol.bits() | symbol.advance << kPlaceBits, symbol.mask << kPlaceBits};
  }

  [[gnu::always_inline]] static void fill_singles(const HuffmanCode& codes, std::span<ScanStep> table) {
    fill(codes, table, nullptr);
  }

  /// After its first symbol, the rest of a window is a narrower table of the same kind.
  [[gnu::always_inline]] static void fill_chains(const HuffmanCode& codes, std::span<ScanStep> table) {
    // The table of n steps starts at n. A symbol that another can follow has two bits or more.
    std::array<ScanStep, 1 << (kChainWindow - 1)> narrower;
    for (std::size_t count = kFewestRests; count <= table.size() / 4; count *= 2) {
      fill(codes, {&narrower[count], count}, narrower.data());
    }
    fill(codes, table, narrower.data());
  }

 private:
  static constexpr std::size_t kFewestRests = 4;

  // These treat a step as one number, which the compiler can vectorise. A chain is then the sum of its steps.

  [[gnu::always_inline]] static void fill(const HuffmanCode& codes, std::span<ScanStep> table,
                                          const ScanStep* narrower) {
    ScanStep* to = table.data();
    codes.for_each(static_cast<unsigned>(std::countr_zero(table.size())), [&](unsigned /*code*/, const Symbol& symbol) {
      const auto step = std::bit_cast<std::uint64_t>(of(symbol));
      const std::size_t count = table.size() >> symbol.length;
      const std::size_t rest = count >> symbol.size;
      if (narrower == nullptr || symbol.size == 0 || rest < kFewestRests) {
        repeat(symbol.bits() <= kMostStepBits ? step : 0, count, to);
      } else {
        chain(step, {narrower + rest, rest}, count, to);
      }
      to += count;
    });
    repeat(0, static_cast<std::size_t>(table.data() + table.size() - to), to);
  }

  [[gnu::always_inline]] static void repeat(std::uint64_t step, std::size_t count, ScanStep* to) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i, &step, sizeof(step));
  }

  /// The value's bits make no difference, so the same steps follow each other until there are `count`.
  [[gnu::always_inline]] static void chain(std::uint64_t first, std::span<const ScanStep> rests, std::size_t count,
                                           ScanStep* to) {
    // Adding this sets one of two bits if a step takes too many bits, or reaches too far.
    constexpr std::uint64_t kToLimits = (63 - kMostStepBits) | (63 - kChainReach) << kPlaceBits;
    constexpr std::uint64_t kOverLimits = 64 | 64 << kPlaceBits;
    for (std::size_t start = 0; start < rests.size(); start += kFewestRests) {
      std::array<std::uint64_t, kFewestRests> steps;
      std::memcpy(steps.data(), &rests[start], sizeof(steps));
#pragma GCC unroll 1
      for (std::uint64_t& step : steps) step = ((first + step + kToLimits) & kOverLimits) == 0 ? first + step : first;
      for (std::size_t at = start; at < count; at += rests.size()) std::memcpy(to + at, steps.data(), sizeof(steps));
    }
  }
};

}  // namespace dlfeed::image::jpeg
