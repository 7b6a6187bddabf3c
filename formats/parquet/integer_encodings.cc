#include "formats/parquet/integer_encodings.h"

#include <protozero/exception.hpp>
#include <protozero/varint.hpp>

#include <algorithm>
#include <utility>

#include "core/fail.h"

namespace dlfeed::formats::parquet {

void fail_on_corrupt_page() { fail<SampleError>("A page is corrupt: its values do not fit its header."); }

Bytes PageCursor::take(std::uint64_t count) {
  if (count > rest_.size()) fail_on_corrupt_page();
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

std::uint64_t PageCursor::take_varint() try {
  const std::string_view text = text_of(rest_);
  const char* end = text.data();
  const std::uint64_t number = protozero::decode_varint(&end, text.data() + text.size());
  take(end - text.data());
  return number;
} catch (const protozero::exception&) {
  fail_on_corrupt_page();
}

template <typename Number>
void unpack_bits(PageCursor& in, unsigned bits, std::span<Number> into) {
  if (bits > 8 * sizeof(Number)) fail_on_corrupt_page();
  const Bytes readable = in.rest();
  in.take(divide_up<std::uint64_t>(into.size() * bits, 8));
  const std::uint64_t mask = bits == 0 ? 0 : ~std::uint64_t{0} >> (64 - bits);
  std::size_t i = 0;
  // One load of 8 bytes holds a number of up to 57 bits, wherever it starts.
  for (; i < into.size() && bits <= 57 && i * bits / 8 + 8 <= readable.size(); ++i)
    into[i] = static_cast<Number>(load<std::uint64_t>(readable, i * bits / 8) >> i * bits % 8 & mask);
  for (; i < into.size(); ++i) {
    const Bytes rest = readable.subspan(i * bits / 8);
    __uint128_t window = 0;
    copy_bytes(rest.first(std::min(rest.size(), sizeof(window))), &window);
    into[i] = static_cast<Number>(window >> i * bits % 8 & mask);
  }
}

template <typename Number>
void decode_runs(Bytes encoded, unsigned bits, std::span<Number> into) {
  if (bits > 8 * sizeof(Number)) fail_on_corrupt_page();
  for (PageCursor in(encoded); !into.empty();) {
    const std::uint64_t header = in.take_varint();
    const bool is_packed = (header & 1) != 0;
    const std::size_t count =
        std::min(std::min<std::uint64_t>(header >> 1, into.size()) * (is_packed ? 8 : 1), into.size());
    if (is_packed) {
      unpack_bits(in, bits, into.first(count));
    } else {
      Number repeated = 0;
      copy_bytes(in.take(divide_up(bits, 8U)), &repeated);
      std::fill_n(into.begin(), count, repeated);
    }
    into = into.subspan(count);
  }
}

template void unpack_bits(PageCursor&, unsigned, std::span<std::uint8_t>);
template void decode_runs(Bytes, unsigned, std::span<std::uint8_t>);
template void decode_runs(Bytes, unsigned, std::span<std::uint32_t>);

void decode_old_levels(PageCursor& in, unsigned bits, std::span<std::uint8_t> into) {
  const Bytes packed = in.take(divide_up<std::uint64_t>(into.size() * bits, 8));
  for (std::size_t position = 0; std::uint8_t & level : into) {
    level = 0;
    for (const std::size_t end = position + bits; position < end; ++position)
      level = static_cast<std::uint8_t>(level << 1 |
                                        (std::to_integer<int>(packed[position / 8]) >> (7 - position % 8) & 1));
  }
}

std::vector<std::uint64_t> decode_deltas(PageCursor& in, std::size_t count) {
  // A page of nulls may have no header.
  if (count == 0 && in.rest().empty()) return {};
  const auto take_signed = [&] { return static_cast<std::uint64_t>(protozero::decode_zigzag64(in.take_varint())); };
  const std::uint64_t block = in.take_varint();
  const std::uint64_t miniblocks = in.take_varint();
  if (in.take_varint() != count || miniblocks == 0 || block < miniblocks || block >> 32 != 0 ||
      block / miniblocks % 8 != 0)
    fail_on_corrupt_page();
  const std::uint64_t miniblock = block / miniblocks;
  std::vector<std::uint64_t> numbers(count, take_signed());
  for (std::size_t done = 1; done < count;) {
    const std::uint64_t least = take_signed();
    for (const std::byte width : in.take(miniblocks)) {
      if (done == count) break;
      // The last miniblock is padded to its full size.
      const auto bits = std::to_integer<unsigned>(width);
      PageCursor packed(in.take(std::min(miniblock / 8 * bits, in.rest().size())));
      const std::size_t end = std::min(done + miniblock, count);
      unpack_bits(packed, bits, std::span(numbers).subspan(done, end - done));
      for (; done < end; ++done) numbers[done] += numbers[done - 1] + least;
    }
  }
  return numbers;
}

}  // namespace dlfeed::formats::parquet
