#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "image/jpeg/huffman.h"

namespace dlfeed::image::jpeg {

/// Reads an unstuffed stream, and up to 16 bytes beyond the last bit that it has given.
class BitReader {
 public:
  BitReader(const std::uint8_t* stream, std::size_t bit) : stream_(stream), next_(stream + bit / 8) {
    refill();
    skip(bit % 8);
  }

  std::size_t position() const { return 8 * static_cast<std::size_t>(next_ - stream_) - count_; }

  /// Afterwards 56 bits or more are ready. It has no branch, and its address does not wait for the last `skip`.
  void refill() {
    bits_ |= bits_at(next_, 0) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }
  /// The bits that are ready, with the first of them highest.
  std::uint64_t peek() const { return bits_; }
  void skip(std::size_t count) {
    bits_ <<= count;
    count_ -= count;
  }
  /// Takes up to 63 bits, as a number. Afterwards 24 or more are ready.
  std::uint64_t take(std::size_t count) {
    std::uint64_t high = 0;
    if (count > 32) [[unlikely]] {
      count -= 32;
      refill();
      high = take_ready(32) << count;
    }
    refill();
    return high | take_ready(count);
  }
  std::uint64_t take_ready(std::size_t count) {
    const std::uint64_t number = bits_ >> 1 >> (63 - count);
    skip(count);
    return number;
  }

 private:
  const std::uint8_t* stream_;
  const std::uint8_t* next_;
  std::uint64_t bits_ = 0;
  std::size_t count_ = 0;
};

/// A Huffman code of a progressive scan, together with the bits that follow it.
struct BandSymbol {
  /// Either of these runs leads beyond any band, so one comparison finds both.
  static constexpr std::uint8_t kEndOfBand = 64;
  static constexpr std::uint8_t kInvalid = 128;

  std::uint8_t bits;
  /// The zeros before the value.
  std::uint8_t run;
  /// Already at the scan's bit. At the end of a band, the number of blocks that end with it, this one among them.
  std::int16_t value;
};

class SymbolTable {
 public:
  static constexpr unsigned kWindow = 11;

  /// Values are multiplied by 2 to the `shift`, and invalid with more than `largest_size` bits. False for a table that
  /// libjpeg would refuse.
  [[gnu::always_inline]] bool build(Bytes table, bool is_dc, unsigned shift, unsigned largest_size) {
    if (table.empty() || !code_.read(table, is_dc)) return false;
    shift_ = shift;
    largest_size_ = largest_size;
    symbols_.fill({});
    code_.for_each(kWindow, [&](unsigned code, const Symbol& symbol) {
      const unsigned extra = extra_bits(symbol);
      if (symbol.length + extra > kWindow) return;
      const unsigned rest = kWindow - symbol.length - extra;
      for (unsigned digits = 0; digits < 1U << extra; ++digits)
        std::fill_n(&symbols_[(code << extra | digits) << rest], 1U << rest, with_digits(symbol, digits));
    });
    return true;
  }

  /// The reader's next symbol, which has up to 31 bits. The reader must have `kWindow` bits ready, and is refilled.
  [[gnu::always_inline]] BandSymbol peek(BitReader& reader) const {
    // Looking up first keeps the refill out of the chain from one symbol to the next.
    const BandSymbol symbol = symbols_[reader.peek() >> (64 - kWindow)];
    reader.refill();
    if (symbol.bits != 0) [[likely]]
      return symbol;
    const Symbol found = code_.search(reader.peek());
    return with_digits(found, static_cast<unsigned>(reader.peek() << found.length >> 48 >> (16 - extra_bits(found))));
  }

 private:
  static unsigned extra_bits(const Symbol& symbol) { return symbol.mask != 0 ? symbol.run : symbol.size; }

  BandSymbol with_digits(const Symbol& symbol, unsigned digits) const {
    const auto bits = static_cast<std::uint8_t>(symbol.length + extra_bits(symbol));
    if (symbol.length == 0 || symbol.size > largest_size_) return {bits, BandSymbol::kInvalid, 0};
    if (symbol.mask != 0) return {bits, BandSymbol::kEndOfBand, static_cast<std::int16_t>((1U << symbol.run) + digits)};
    return {bits, static_cast<std::uint8_t>(symbol.run), static_cast<std::int16_t>(symbol.value(digits) << shift_)};
  }

  /// A symbol of no bits stands for one that the window does not show whole.
  std::array<BandSymbol, 1 << kWindow> symbols_;
  HuffmanCode code_;
  unsigned shift_;
  unsigned largest_size_;
};

}  // namespace dlfeed::image::jpeg
