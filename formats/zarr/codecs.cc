#include "formats/zarr/codecs.h"

#include <algorithm>
#include <boost/crc.hpp>

#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::formats::zarr {
namespace {

constexpr std::string_view kChecksum = "crc32c";

Bytes without_checksum(Bytes stored) {
  if (stored.size() < sizeof(std::uint32_t)) fail<SampleError>("It is truncated.");
  const Bytes content = stored.first(stored.size() - sizeof(std::uint32_t));
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> castagnoli;
  castagnoli.process_bytes(content.data(), content.size());
  if (castagnoli.checksum() != load<std::uint32_t>(stored, content.size()))
    fail<SampleError>("It is corrupt: its crc32c checksum is wrong.");
  return content;
}

/// numcodecs puts the size before the block.
io::Unpacked unpack_sized_lz4(Bytes stored, std::span<std::byte> destination) {
  if (stored.size() < sizeof(std::uint32_t)) fail<SampleError>("It is truncated.");
  if (load<std::uint32_t>(stored) > destination.size()) return std::nullopt;
  return io::unpack_lz4_block(stored.subspan(sizeof(std::uint32_t)), destination);
}

}  // namespace

void ByteCodecs::add(std::string_view name, std::size_t element_bytes) {
  const std::vector<Codec> known = {{"blosc", nullptr, {chunks::kBloscFilter}},
                                    {"zstd", io::unpack_zstd},
                                    {"gzip", io::unpack_gzip_members},
                                    {"zlib", io::unpack_zlib},
                                    {"lz4", unpack_sized_lz4},
                                    {"shuffle", nullptr, {chunks::kShuffleFilter, element_bytes}},
                                    {kChecksum}};
  const auto found = std::ranges::find(known, name, &Codec::name);
  if (found == known.end()) {
    fail<SampleError>("Its codec '{}' is not one that dlfeed reads. Write it again with one of {}.", name,
                      quoted_list(known, [](const Codec& codec) { return codec.name; }));
  }
  constexpr std::size_t kMostCodecs = 8;
  if (codecs_.size() == kMostCodecs) fail<SampleError>("It has more than {} codecs.", kMostCodecs);
  codecs_.push_back(*found);
}

std::string ByteCodecs::names() const {
  std::string names;
  for (const Codec& codec : codecs_) names.append(", ").append(codec.name);
  return names;
}

std::optional<std::uint64_t> ByteCodecs::added_bytes() const {
  if (std::ranges::count(codecs_, kChecksum, &Codec::name) != std::ssize(codecs_)) return std::nullopt;
  return codecs_.size() * sizeof(std::uint32_t);
}

std::optional<Bytes> ByteCodecs::decode_up_to(Bytes stored, std::span<std::byte> into, Scratch& scratch) const {
  for (std::size_t i = codecs_.size(); i-- > 0;) {
    const Codec& codec = codecs_[i];
    if (codec.name == kChecksum) {
      stored = without_checksum(stored);
      continue;
    }
    // An earlier codec may have made the data a little longer.
    const std::span<std::byte> destination = i == 0 ? into : scratch.allocate(into.size() + into.size() / 4 + 1024);
    const io::Unpacked size = codec.unpack != nullptr ? codec.unpack(stored, destination)
                                                      : chunks::undo_filter(codec.filter, stored, destination);
    if (!size) return std::nullopt;
    stored = destination.first(*size);
  }
  return stored;
}

void ByteCodecs::decode(Bytes stored, std::span<std::byte> into, Scratch& scratch) const {
  const std::optional<Bytes> content = decode_up_to(stored, into, scratch);
  if (!content || content->size() != into.size())
    fail<SampleError>("It is truncated or corrupt: it does not hold the {} bytes that it should.", into.size());
  if (content->data() != into.data()) copy_bytes(*content, into.data());
}

Bytes ByteCodecs::decode(Bytes stored, const Limits& limits, Scratch& scratch) const {
  for (std::uint64_t size = std::min<std::uint64_t>(4 * stored.size() + 1024, limits.sample_bytes);;
       size = std::min(4 * size, limits.sample_bytes)) {
    if (const std::optional<Bytes> content = decode_up_to(stored, scratch.allocate(size), scratch)) return *content;
    check_sample_bytes(size + 1, limits);
  }
}

}  // namespace dlfeed::formats::zarr
