#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "image/jpeg/progressive_scans.h"

namespace dlfeed::image::jpeg {

/// Decodes the AC of one block after another, for one scan. Beside its coefficients a block has a mask, with a bit for
/// each that is not zero. All that refining needs to know comes from that mask, so no branch depends on a coefficient.
class BandDecoder {
 public:
  BandDecoder(const ProgressiveScan& scan, const SymbolTable& table, const ScanCursor& start)
      : reader_(scan.stream, start.bit),
        table_(table),
        first_(scan.first),
        last_(scan.last),
        band_((~std::uint64_t{0} << first_) & (~std::uint64_t{0} >> (kLastPosition - last_))),
        step_(static_cast<std::int16_t>(1 << scan.shift)),
        ended_blocks_(start.ended_blocks) {}

  ScanCursor cursor() const { return {reader_.position(), ended_blocks_}; }

  /// For a scan that does not refine. False for a symbol that is invalid, or leads out of the band.
  [[gnu::always_inline]] bool start(std::int16_t* block, std::uint64_t& mask) {
    if (ended_blocks_ > 0) {
      --ended_blocks_;
      return true;
    }
    std::uint64_t added = 0;
    for (std::size_t position = first_; position <= last_; ++position) {
      const BandSymbol symbol = table_.peek(reader_);
      reader_.skip(symbol.bits);
      position += symbol.run;
      if (position > last_) {
        if (symbol.run != BandSymbol::kEndOfBand) return false;
        ended_blocks_ = static_cast<std::size_t>(symbol.value) - 1;
        break;
      }
      block[position] = symbol.value;
      added |= std::uint64_t{symbol.value != 0} << position;
    }
    mask |= added;
    return true;
  }

  /// For a scan that refines. A symbol's run counts only the zeros. Each other coefficient on its way has a correction
  /// bit, which follows the symbol. Those bits are collected, and applied at once if the block `is_wanted`.
  [[gnu::always_inline]] bool refine(std::int16_t* block, std::uint64_t& mask, bool is_wanted) {
    const std::uint64_t nonzero = mask & band_;
    std::uint64_t corrections = 0;
    // The coefficients that have had their correction bit.
    std::size_t corrected = 0;
    if (ended_blocks_ == 0) {
      Positions zeros;
      const std::size_t zero_count = list_positions(band_ & ~nonzero, zeros);
      std::uint64_t added = 0;
      for (std::size_t position = first_, zero = 0; position <= last_;) {
        const BandSymbol symbol = table_.peek(reader_);
        reader_.skip(symbol.bits);
        zero += symbol.run;
        if (zero >= zero_count) {
          if (symbol.run != BandSymbol::kEndOfBand) return false;
          ended_blocks_ = static_cast<std::size_t>(symbol.value);
          break;
        }
        const std::size_t found = zeros[zero++];
        const std::size_t passed = found - (position + symbol.run);
        corrections =
            corrections << passed | (passed <= kReadyBits ? reader_.take_ready(passed) : reader_.take(passed));
        corrected += passed;
        block[found] = symbol.value;
        added |= std::uint64_t{symbol.value != 0} << found;
        position = found + 1;
      }
      mask |= added;
    }
    const auto count = static_cast<std::size_t>(std::popcount(nonzero));
    if (ended_blocks_ > 0) {
      --ended_blocks_;
      corrections = corrections << (count - corrected) | reader_.take(count - corrected);
    }
    if (is_wanted && corrections != 0) correct(block, nonzero, corrections << (64 - count));
    return true;
  }

 private:
  using Positions = std::array<std::uint8_t, kCoefficients>;

  /// After a refining symbol that is no end, which has up to 17 bits, so many more leave the next window ready.
  static constexpr std::size_t kReadyBits = 56 - 17 - SymbolTable::kWindow;
  static constexpr std::uint64_t kEachByte = 0x0101010101010101;

  /// For each byte of a mask, what stands in for PDEP and PEXT, which Arm lacks and AMD's Zen 2 takes ages over.
  struct ByteTables {
    /// The number of each bit that is set, from the lowest byte up.
    std::array<std::uint64_t, 256> positions{};
    /// A byte for each bit: 0x80 for the first that is set, 0x40 for the second and so on, and 0 for the others.
    std::array<std::uint64_t, 256> ranks{};
  };
  static constexpr ByteTables make_byte_tables() {
    ByteTables tables = {{}, {}};
    for (std::size_t byte = 0; byte < 256; ++byte) {
      for (std::uint64_t bit = 0, rank = 0; bit < 8; ++bit) {
        if ((byte >> bit & 1) == 0) continue;
        tables.positions[byte] |= bit << 8 * rank;
        tables.ranks[byte] |= std::uint64_t{0x80} >> rank++ << 8 * bit;
      }
    }
    return tables;
  }
  static const ByteTables kByteTables;

  /// Lists the positions of the mask's bits, and returns their number.
  [[gnu::always_inline]] static std::size_t list_positions(std::uint64_t mask, Positions& positions) {
    std::size_t count = 0;
    for (std::size_t start = 0; start < kCoefficients; start += 8) {
      const auto byte = static_cast<std::uint8_t>(mask >> start);
      const std::uint64_t eight = kByteTables.positions[byte] + start * kEachByte;
      std::memcpy(&positions[count], &eight, sizeof(eight));
      count += static_cast<std::size_t>(std::popcount(byte));
    }
    return count;
  }

  /// Moves each coefficient whose bit is set one step away from zero. `bits` has the first coefficient's highest.
  [[gnu::always_inline]] void correct(std::int16_t* block, std::uint64_t nonzero, std::uint64_t bits) const {
    std::array<std::uint8_t, kCoefficients> grows;
    for (std::size_t start = 0; start < kCoefficients; start += 8) {
      const auto byte = static_cast<std::uint8_t>(nonzero >> start);
      const std::uint64_t eight = kByteTables.ranks[byte] & (bits >> 56) * kEachByte;
      std::memcpy(&grows[start], &eight, sizeof(eight));
      bits <<= std::popcount(byte);
    }
    for (std::size_t i = 0; i < kCoefficients; ++i) {
      const std::int16_t step = block[i] < 0 ? static_cast<std::int16_t>(-step_) : step_;
      block[i] = static_cast<std::int16_t>(block[i] + (grows[i] != 0 ? step : 0));
    }
  }

  BitReader reader_;
  const SymbolTable& table_;
  std::size_t first_;
  std::size_t last_;
  std::uint64_t band_;
  std::int16_t step_;
  std::size_t ended_blocks_;
};

inline constexpr BandDecoder::ByteTables BandDecoder::kByteTables = make_byte_tables();

}  // namespace dlfeed::image::jpeg
