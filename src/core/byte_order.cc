#include "core/byte_order.h"

#include "core/bytes.h"

namespace dlfeed {
namespace {

template <typename Word, typename Swap>
void swap_words(std::span<std::byte> words, Swap swap) {
  for (std::size_t at = 0; at + sizeof(Word) <= words.size(); at += sizeof(Word)) {
    store<Word>(words, at, swap(load<Word>(words, at)));
  }
}

}  // namespace

void swap_byte_order(std::span<std::byte> numbers, DType dtype) {
  const bool is_complex = dtype == DType::kComplex64 || dtype == DType::kComplex128;
  const std::size_t word = size_of(dtype) / (is_complex ? 2 : 1);
  if (word == 2) swap_words<std::uint16_t>(numbers, [](std::uint16_t bits) { return __builtin_bswap16(bits); });
  if (word == 4) swap_words<std::uint32_t>(numbers, [](std::uint32_t bits) { return __builtin_bswap32(bits); });
  if (word == 8) swap_words<std::uint64_t>(numbers, [](std::uint64_t bits) { return __builtin_bswap64(bits); });
}

}  // namespace dlfeed
