#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "image/jpeg/huffman.h"
#include "image/jpeg/tables.h"

namespace dlfeed::image::jpeg {

/// A scanning lane's state is one number: its position in this many low bits, and its place in the stream above them.
inline constexpr unsigned kPositionBits = 12;
inline constexpr std::uint32_t kPositionMask = (1U << kPositionBits) - 1;
static_assert(kLaneBlocks * kCoefficients <= kPositionMask);

/// A step that passes over as many symbols as its window shows, and keeps no values. All zeros where it shows none.
struct ScanStep {
  /// What to add to the state.
  std::uint16_t increase;
  std::uint8_t bits;
  std::uint8_t mask;

  static constexpr unsigned kDcWindow = 8;
  static constexpr unsigned kSingleWindow = 9;
  static constexpr unsigned kChainWindow = 11;
  static constexpr std::size_t kChainReach = 10;

  bool is_missing() const { return bits == 0; }

  static ScanStep parked() { return {0, 1, 0}; }

  [[gnu::always_inline]] static void fill_singles(const HuffmanCode& codes, std::span<ScanStep> table) {
    fill(codes, table, nullptr);
  }

  /// After its first symbol, the rest of a window is a narrower table of the same kind.
  [[gnu::always_inline]] static void fill_chains(const HuffmanCode& codes, std::span<ScanStep> table) {
    // The table of n steps starts at n. A symbol that another can follow has two bits or more.
    std::array<ScanStep, 1 << (kChainWindow - 1)> narrower;
    for (std::size_t count = 2; count <= table.size() / 4; count *= 2) {
      fill(codes, {&narrower[count], count}, narrower.data());
    }
    fill(codes, table, narrower.data());
  }

 private:
  // These treat a step as one number, which the compiler can vectorise. A chain is then the sum of its steps.

  static std::uint32_t number_of(const Symbol& symbol) {
    return symbol.advance | symbol.bits() << kPositionBits | symbol.bits() << 16 | symbol.mask << 24;
  }

  [[gnu::always_inline]] static void fill(const HuffmanCode& codes, std::span<ScanStep> table,
                                          const ScanStep* narrower) {
    ScanStep* to = table.data();
    codes.for_each(static_cast<unsigned>(std::countr_zero(table.size())), [&](unsigned /*code*/, const Symbol& symbol) {
      const std::size_t count = table.size() >> symbol.length;
      const std::size_t rest = table.size() >> symbol.bits();
      if (narrower == nullptr || symbol.size == 0 || rest < 2) {
        repeat(symbol.bits() <= kMostStepBits ? number_of(symbol) : 0, count, to);
      } else {
        chain(number_of(symbol), {narrower + rest, rest}, to);
        for (std::size_t done = rest; done < count; done *= 2) std::memcpy(to + done, to, done * sizeof(ScanStep));
      }
      to += count;
    });
    repeat(0, static_cast<std::size_t>(table.data() + table.size() - to), to);
  }

  [[gnu::always_inline]] static void repeat(std::uint32_t step, std::size_t count, ScanStep* to) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i, &step, sizeof(step));
  }

  [[gnu::always_inline]] static void chain(std::uint32_t first, std::span<const ScanStep> rests,
                                           ScanStep* __restrict to) {
    for (std::size_t i = 0; i < rests.size(); ++i) {
      std::uint32_t step = 0;
      std::memcpy(&step, &rests[i], sizeof(step));
      step += first;
      if ((step >> 16 & 0xFF) > kMostStepBits || (step & kPositionMask) > kChainReach) step = first;
      std::memcpy(to + i, &step, sizeof(step));
    }
  }
};

}  // namespace dlfeed::image::jpeg
