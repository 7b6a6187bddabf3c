#include "formats/parquet/codecs.h"

#include <array>

#include "core/fail.h"
#include "io/compression.h"

namespace dlfeed::formats::parquet {
namespace {

/// Hadoop puts two sizes before each block. Older versions of Arrow wrote one bare block under the same codec's number.
io::Unpacked unpack_hadoop_lz4(Bytes stored, std::span<std::byte> into) {
  constexpr std::size_t kSizesBytes = 8;
  std::vector<std::pair<Bytes, std::span<std::byte>>> blocks;
  Bytes rest = stored;
  std::span<std::byte> room = into;
  while (rest.size() >= kSizesBytes) {
    const auto size = load_big_endian<std::uint32_t>(rest);
    const auto packed_size = load_big_endian<std::uint32_t>(rest, 4);
    if (size > room.size() || !fits(kSizesBytes, packed_size, rest.size())) break;
    blocks.emplace_back(rest.subspan(kSizesBytes, packed_size), room.first(size));
    rest = rest.subspan(kSizesBytes + packed_size);
    room = room.subspan(size);
  }
  if (!rest.empty() || !room.empty()) return io::unpack_lz4_block(stored, into);
  for (const auto& [block, content] : blocks) {
    if (io::unpack_lz4_block(block, content) != content.size()) return std::nullopt;
  }
  return into.size();
}

io::Unpacked unpack_nothing(Bytes stored, std::span<std::byte> into) {
  if (stored.size() == into.size()) copy_bytes(stored, into.data());
  return stored.size();
}

struct CodecEntry {
  std::string_view name;
  io::Unpacked (*unpack)(Bytes, std::span<std::byte>);
};

/// In the order of Codec.
constexpr std::array<CodecEntry, 8> kCodecs = {{{"uncompressed", unpack_nothing},
                                                {"snappy", io::unpack_snappy},
                                                {"gzip", io::unpack_gzip_members},
                                                {"LZO", nullptr},
                                                {"brotli", io::unpack_brotli},
                                                {"lz4", unpack_hadoop_lz4},
                                                {"zstd", io::unpack_zstd},
                                                {"lz4", io::unpack_lz4_block}}};

}  // namespace

bool can_decompress(Codec codec) { return codec <= Codec::kLz4 && codec != Codec::kLzo; }

std::string name_of(Codec codec) {
  const auto number = static_cast<std::size_t>(codec);
  return number < kCodecs.size() ? std::string(kCodecs.at(number).name) : fmt::format("the unknown codec {}", number);
}

void decompress(Codec codec, Bytes stored, std::span<std::byte> into) {
  // For a page of nulls, some writers compress nothing, and some store nothing.
  if (into.empty()) return;
  if (kCodecs.at(static_cast<std::size_t>(codec)).unpack(stored, into) != into.size())
    fail<SampleError>("A page is corrupt: it does not hold {} bytes.", into.size());
}

}  // namespace dlfeed::formats::parquet
