#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "image/jpeg/header.h"

namespace dlfeed::image::jpeg {

/// A block's 64 coefficients have the positions 0 to 63. Decoding always stands on the last one that it has written, so
/// a block is over at 63, and the next symbol is then the DC of the next block.
inline constexpr unsigned kLastPosition = kCoefficients - 1;

/// What one Huffman code stands for. `size` bits of a value follow the code.
struct Symbol {
  /// The code's length in bits. It is 0 where the bits are no valid code.
  unsigned length;
  unsigned size;
  /// The position becomes (position + advance) | mask. The mask is 63 for the end of a block, and otherwise 0.
  unsigned advance;
  unsigned mask;
  /// The zeros before the value. At the end of a block in a progressive scan, the bits that count the blocks which end.
  unsigned run;

  unsigned bits() const { return length + size; }

  /// `digits` are the value's bits. Those that start with a 0 stand for a negative number.
  int value(unsigned digits) const {
    const unsigned all_ones = (1U << size) - 1;
    return static_cast<int>(digits > all_ones / 2 ? digits : digits - all_ones);
  }
  /// `stream` starts with the code, at its highest bit.
  int value_in(std::uint64_t stream) const {
    return value(static_cast<unsigned>(stream << length >> 48 >> (16 - size)));
  }
};

/// The 56 or more bits from bit `at` on, with the first of them highest. It reads 8 bytes.
inline std::uint64_t bits_at(const std::uint8_t* bytes, std::size_t at) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes + at / 8, sizeof(word));
  return __builtin_bswap64(word) << (at % 8);
}

/// A canonical Huffman code: the codes of each length count up from where the shorter ones end.
class HuffmanCode {
 public:
  static constexpr unsigned kLongest = 16;

  /// False for a table that libjpeg would refuse.
  bool read(Bytes table, bool is_dc);

  bool is_same(const HuffmanCode& other) const { return table_ == other.table_; }

  /// The symbol at the highest bits of `stream`. This is the slow way, for what the tables of steps lack.
  Symbol search(std::uint64_t stream) const {
    const auto start = static_cast<std::uint16_t>(stream >> (64 - kLongest));
    std::uint16_t length = 1;
    for (const std::uint16_t end : ends_) length = static_cast<std::uint16_t>(length + (start >= end ? 1 : 0));
    if (length > kLongest) return {0, 0, 1, 0, 0};
    return symbol(length, first_symbols_[length - 1] + (start >> (kLongest - length)));
  }

  /// Calls `visit(code, symbol)` for the codes of up to `longest` bits, from the lowest up.
  template <typename Visit>
  void for_each(unsigned longest, Visit visit) const {
    for (unsigned length = 1; length <= longest; ++length) {
      const unsigned end = ends_[length - 1] >> (kLongest - length);
      for (unsigned code = end - table_[length - 1]; code != end; ++code) {
        visit(code, symbol(length, first_symbols_[length - 1] + static_cast<int>(code)));
      }
    }
  }

 private:
  /// A symbol's byte has a run of zeros and a size. With no size it is 16 zeros if the run is 15, and otherwise the
  /// end.
  Symbol symbol(unsigned length, int at) const {
    const unsigned run = table_[at] >> 4;
    const unsigned size = table_[at] & 15;
    const bool ends_block = !is_dc_ && size == 0 && run != 15;
    return {length, size, ends_block ? 1 : run + 1, ends_block ? kLastPosition : 0, run};
  }

  const std::uint8_t* table_;
  bool is_dc_;
  /// For each length, the first 16 bits that are beyond its codes.
  std::array<std::uint16_t, kLongest> ends_;
  /// For each length, what to add to a code to find its symbol in the table.
  std::array<int, kLongest> first_symbols_;
};

/// The Huffman codes of each component.
struct Codes {
  std::array<HuffmanCode, kMostComponents> dc;
  std::array<HuffmanCode, kMostComponents> ac;
};

std::optional<Codes> read_codes(const Header& header);

}  // namespace dlfeed::image::jpeg
