#include "chunks/filters.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace dlfeed::chunks {
namespace {

using io::Unpacked;
using MutableBytes = std::span<std::byte>;

[[noreturn]] void fail_as_corrupt(std::string_view filter) { fail<SampleError>("The {} data is corrupt.", filter); }

/// `Width` is `width` where the compiler should know it, and else 0.
template <std::size_t Width>
void interleave(const std::byte* __restrict planes, std::size_t count, std::size_t width, std::byte* __restrict to) {
  if constexpr (Width != 0) width = Width;
  for (std::size_t element = 0; element < count; ++element) {
    for (std::size_t byte = 0; byte < width; ++byte) to[element * width + byte] = planes[byte * count + element];
  }
}

/// The shuffle stores the first bytes of all elements, then the second, and so on.
Unpacked unshuffle(Bytes planes, std::size_t width, MutableBytes destination) {
  if (planes.size() > destination.size()) return std::nullopt;
  const std::size_t count = width > 1 ? planes.size() / width : 0;
  const auto kernel = width == 2   ? interleave<2>
                      : width == 4 ? interleave<4>
                      : width == 8 ? interleave<8>
                                   : interleave<0>;
  kernel(planes.data(), count, width, destination.data());
  copy_bytes(planes.subspan(count * width), destination.data() + count * width);
  return planes.size();
}

/// Sums of big-endian words, modulo 65535, in which a sum that is not 0 never becomes 0.
std::uint32_t fletcher32(Bytes bytes) {
  constexpr std::size_t kBytesWithoutOverflow = std::size_t{1} << 20;
  const auto reduce = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  std::uint64_t words = 0;
  std::uint64_t sums = 0;
  while (!bytes.empty()) {
    const Bytes part = bytes.first(std::min(bytes.size(), kBytesWithoutOverflow));
    for (std::size_t at = 0; at + 1 < part.size(); at += 2) sums += words += load_big_endian<std::uint16_t>(part, at);
    if (part.size() % 2 != 0) sums += words += std::to_integer<std::uint64_t>(part.back()) << 8;
    words = reduce(words);
    sums = reduce(sums);
    bytes = bytes.subspan(part.size());
  }
  return static_cast<std::uint32_t>(sums << 16 | words);
}

Bytes without_fletcher32(Bytes stored) {
  if (stored.size() < sizeof(std::uint32_t)) fail_as_corrupt("fletcher32");
  const Bytes content = stored.first(stored.size() - sizeof(std::uint32_t));
  const auto trailer = load<std::uint32_t>(stored, content.size());
  const std::uint32_t sum = fletcher32(content);
  // HDF5 before 1.6.3 summed in the machine's byte order.
  const std::uint32_t old_sum = (sum & 0x00FF00FF) << 8 | (sum & 0xFF00FF00) >> 8;
  if (trailer != sum && trailer != old_sum) fail<SampleError>("The data is corrupt: its fletcher32 checksum is wrong.");
  return content;
}

/// The total and the size of a block, and then each block behind its length, which is its size if it is stored raw.
Unpacked unpack_lz4(Bytes stored, MutableBytes destination) {
  constexpr std::size_t kHeader = 12;
  if (stored.size() < kHeader) fail_as_corrupt("lz4");
  const auto total = load_big_endian<std::uint64_t>(stored);
  const auto block_size = load_big_endian<std::uint32_t>(stored, 8);
  if (total > destination.size()) return std::nullopt;
  stored = stored.subspan(kHeader);
  for (MutableBytes rest = destination.first(total); !rest.empty();) {
    const std::size_t size = std::min<std::size_t>(block_size, rest.size());
    if (stored.size() < 4 || size == 0) fail_as_corrupt("lz4");
    const auto length = load_big_endian<std::uint32_t>(stored);
    if (!fits(4, length, stored.size())) fail_as_corrupt("lz4");
    const Bytes block = stored.subspan(4, length);
    if (length == size) {
      copy_bytes(block, rest.data());
    } else if (io::unpack_lz4_block(block, rest.first(size)) != size) {
      fail_as_corrupt("lz4");
    }
    stored = stored.subspan(4 + length);
    rest = rest.subspan(size);
  }
  return total;
}

struct Codec {
  int id;
  const char* name;
  Unpacked (*unpack)(Bytes, MutableBytes);
};

constexpr std::array<Codec, 5> kCodecs = {{{kGzipFilter, "gzip", io::unpack_zlib},
                                           {kLzfFilter, "lzf", io::unpack_lzf},
                                           {kBloscFilter, "blosc", io::unpack_blosc},
                                           {kLz4Filter, "lz4", unpack_lz4},
                                           {kZstdFilter, "zstd", io::unpack_zstd}}};

}  // namespace

bool is_supported(const Filter& filter) {
  return filter.id == kShuffleFilter || filter.id == kFletcherFilter ||
         std::ranges::count(kCodecs, filter.id, &Codec::id) != 0;
}

std::string filter_name(const Filter& filter) {
  const auto* const codec = std::ranges::find(kCodecs, filter.id, &Codec::id);
  return codec != kCodecs.end() ? codec->name : filter.name.substr(0, filter.name.find(';'));
}

Unpacked undo_filter(const Filter& filter, Bytes stored, MutableBytes destination) {
  if (filter.id == kShuffleFilter) return unshuffle(stored, filter.element_bytes, destination);
  return std::ranges::find(kCodecs, filter.id, &Codec::id)->unpack(stored, destination);
}

void undo_filters(std::span<const Filter> filters, std::uint32_t skipped, Bytes stored, MutableBytes chunk,
                  Scratch& scratch) {
  const auto was_applied = [&](std::size_t i) { return (skipped >> i & 1) == 0; };
  std::size_t first_applied = 0;
  while (first_applied < filters.size() && !was_applied(first_applied)) ++first_applied;

  for (std::size_t i = filters.size(); i-- > first_applied;) {
    if (!was_applied(i)) continue;
    if (filters[i].id == kFletcherFilter) {
      stored = without_fletcher32(stored);
      continue;
    }
    // An earlier filter may have made the data a little longer.
    const MutableBytes destination =
        i == first_applied ? chunk : scratch.allocate(chunk.size() + chunk.size() / 4 + 1024);
    const Unpacked size = undo_filter(filters[i], stored, destination);
    if (!size) fail<SampleError>("A chunk is corrupt: it holds more than the {} bytes that it should.", chunk.size());
    stored = destination.first(*size);
  }
  if (stored.size() != chunk.size())
    fail<SampleError>("A chunk is corrupt: it holds {} bytes, and should hold {}.", stored.size(), chunk.size());
  if (stored.data() != chunk.data()) copy_bytes(stored, chunk.data());
}

}  // namespace dlfeed::chunks
