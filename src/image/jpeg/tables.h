#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "image/jpeg/huffman.h"

namespace dlfeed::image::jpeg {

/// One load of the stream gives 56 bits, and serves a round of four steps.
inline constexpr unsigned kStepsInRound = 4;
inline constexpr unsigned kMostStepBits = 14;

/// A lane's positions count through its blocks, after one more block at whose end it starts.
inline constexpr std::size_t kStartPosition = kLastPosition;
inline constexpr std::size_t position_after(std::size_t blocks) { return kStartPosition + blocks * kCoefficients; }

/// A lane works through a stretch of this many blocks, and then reports.
template <std::size_t kBlocks>
struct StretchOf {
  static_assert(kBlocks % 12 == 0, "whole MCUs of any sampling");
  static constexpr std::size_t kStretchBlocks = kBlocks;

  /// Lanes are checked only between rounds. A step goes on by a block at most, and a slow one may follow the round.
  static constexpr std::size_t kLaneBlocks = 1 + kStretchBlocks + kStepsInRound + 3;
  static constexpr std::size_t kLanePositions = kLaneBlocks * kCoefficients;

  /// A step takes under 4 bytes and moves at least one position, so whatever its input, a lane reads no more than this
  /// between two reports.
  static constexpr std::size_t kMostBytesInStretch = 4 * kLanePositions;
};

/// A lane with no work stands here, where each step leaves it as it is.
inline constexpr std::size_t kParkedPosition = 0;

/// Look-up tables that take a lane one step on: by one symbol, or by several. A lane's position chooses the table, so
/// nothing branches at the end of a block. A `Step` of zeros changes nothing. The type is a StretchOf, and has these:
///
///     kDcWindow, kSingleWindow, kChainWindow    the bits that index each kind of table
///     kChainReach                               the positions of a block that a step of several symbols needs
///     kPositions                                how many there are; any beyond a lane's blocks park it too
///     fill_singles, fill_chains                 which make a table
template <typename Step>
class Tables {
 public:
  /// Nearly every file has Huffman codes of its own, so nothing is kept from one to the next.
  [[gnu::always_inline]] void build(const Header& header, const Codes& codes) {
    used_ = 0;
    const Place parked = add(1, [](std::span<Step> table) { std::ranges::fill(table, Step{}); });
    std::array<Place, kMostComponents> dc{};
    std::array<Place, kMostComponents> singles{};
    std::array<Place, kMostComponents> chains{};
    for (std::size_t c = 0; c < header.component_count; ++c) {
      dc[c] = c > 0 && codes.dc[c].is_same(codes.dc[c - 1])
                  ? dc[c - 1]
                  : add(Step::kDcWindow, [&](std::span<Step> table) { Step::fill_singles(codes.dc[c], table); });
      const bool is_shared = c > 0 && codes.ac[c].is_same(codes.ac[c - 1]);
      singles[c] =
          is_shared ? singles[c - 1]
                    : add(Step::kSingleWindow, [&](std::span<Step> table) { Step::fill_singles(codes.ac[c], table); });
      chains[c] = is_shared
                      ? chains[c - 1]
                      : add(Step::kChainWindow, [&](std::span<Step> table) { Step::fill_chains(codes.ac[c], table); });
    }

    places_[kParkedPosition] = parked;
    std::fill(places_.begin() + Step::kLanePositions, places_.end(), parked);
    for (std::size_t block = 1, in_mcu = 0; block < Step::kLaneBlocks; ++block) {
      const std::size_t c = header.component_of(in_mcu);
      in_mcu = in_mcu + 1 == header.mcu_blocks() ? 0 : in_mcu + 1;
      Place* const places = &places_[block * kCoefficients];
      places[-1] = dc[c];
      std::fill_n(places, kCoefficients, chains[c]);
      // Near the end of a block a chain might run on into the next, whose first symbol has another code.
      std::fill(places + kCoefficients - Step::kChainReach, places + kCoefficients, singles[c]);
      codes_[block] = {&codes.dc[c], &codes.ac[c]};
    }
  }

  [[gnu::always_inline]] const Step& step(std::size_t position, std::uint64_t stream) const {
    const std::size_t place = places_[position];
    return steps_[place + (stream >> (place % 64))];
  }

  /// For assembly that does what `step` does.
  static constexpr std::size_t places_offset() { return offsetof(Tables, places_); }
  static constexpr std::size_t steps_offset() { return offsetof(Tables, steps_); }

  /// Decodes one symbol the slow way, for where the table has no step.
  [[gnu::always_inline]] Symbol search(std::size_t position, std::uint64_t stream) const {
    return codes_[(position + 1) / kCoefficients][position % kCoefficients == kLastPosition ? 0 : 1]->search(stream);
  }

 private:
  /// Where a table starts. That is always at 64 less its window, modulo 64, so the same number is also the shift that
  /// leaves the window's bits.
  using Place = std::uint16_t;

  template <typename Fill>
  [[gnu::always_inline]] Place add(unsigned window, Fill fill) {
    const std::size_t place = round_up<std::size_t>(used_ + window, 64) - window;
    used_ = place + (std::size_t{1} << window);
    fill(std::span(&steps_[place], &steps_[used_]));
    return static_cast<Place>(place);
  }

  static constexpr std::size_t kComponentSteps =
      (1 << Step::kDcWindow) + (1 << Step::kSingleWindow) + (1 << Step::kChainWindow) + 3 * 64;

  std::array<Place, Step::kPositions> places_;
  std::array<Step, 128 + kMostComponents * kComponentSteps> steps_;
  /// DC and AC, for each block.
  std::array<std::array<const HuffmanCode*, 2>, Step::kLaneBlocks> codes_;
  std::size_t used_;
};

}  // namespace dlfeed::image::jpeg
