#include "io/source_index.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/checksum.h"
#include "io/compression.h"
#include "io/packed_listing.h"

// The file is a mark, a checksum of the rest, a byte that says whether that is one zstd frame, and a Protocol Buffers
// message. The stored format's reference has its fields.

namespace dlfeed::io {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;
using protozero::tag_and_type;

constexpr std::string_view kIndexMark = "dlfeed index v1\n";
constexpr std::size_t kIndexHeaderBytes = kIndexMark.size() + sizeof(std::uint64_t);

enum IndexTag : std::uint32_t { kLocation = 1, kFile, kFolder };
enum FileTag : std::uint32_t { kFileName = 1, kSize, kModified, kTag, kRangeOffset, kRangeBytes, kScan };
enum FolderTag : std::uint32_t { kFolderName = 1, kFolderVersion, kNames };

constexpr std::uint32_t as_number(std::uint32_t tag) { return tag_and_type(tag, pbf_wire_type::varint); }
constexpr std::uint32_t as_bytes(std::uint32_t tag) { return tag_and_type(tag, pbf_wire_type::length_delimited); }

void write_file(pbf_writer message, const SourceIndex::File& file) {
  message.add_bytes(kFileName, file.name);
  message.add_uint64(kSize, file.info.size);
  message.add_int64(kModified, file.info.modified);
  message.add_uint64(kTag, file.info.tag);
  for (const auto& [offset, bytes] : file.ranges) {
    message.add_uint64(kRangeOffset, offset);
    message.add_bytes(kRangeBytes, bytes);
  }
  message.add_bytes(kScan, file.scan);
}

SourceIndex::File read_file(pbf_reader message) {
  SourceIndex::File file;
  for (std::uint64_t offset = 0; message.next();) {
    switch (message.tag_and_type()) {
      // clang-format off
      case as_bytes(kFileName): file.name = message.get_bytes(); break;
      case as_number(kSize): file.info.size = message.get_uint64(); break;
      case as_number(kModified): file.info.modified = message.get_int64(); break;
      case as_number(kTag): file.info.tag = message.get_uint64(); break;
      case as_number(kRangeOffset): offset = message.get_uint64(); break;
      case as_bytes(kRangeBytes): file.ranges[offset] = message.get_bytes(); break;
      case as_bytes(kScan): file.scan = message.get_bytes(); break;
      default: message.skip();
        // clang-format on
    }
  }
  for (const auto& [offset, bytes] : file.ranges) {
    if (!fits(offset, bytes.size(), file.info.size)) throw SampleError("A range lies outside the file.");
  }
  return file;
}

std::pair<std::string, SourceIndex::Listing> read_folder(pbf_reader message) {
  std::string name;
  SourceIndex::Listing listing;
  while (message.next()) {
    switch (message.tag_and_type()) {
      // clang-format off
      case as_bytes(kFolderName): name = message.get_bytes(); break;
      case as_number(kFolderVersion): listing.version = message.get_uint64(); break;
      case as_bytes(kNames): listing.names = message.get_bytes(); break;
      default: message.skip();
        // clang-format on
    }
  }
  if (!is_sound_listing(listing.names)) throw SampleError("A listing is malformed.");
  return {name, listing};
}

}  // namespace

std::string SourceIndex::pack() const {
  std::string content;
  pbf_writer message(content);
  message.add_uint64(kLocation, location);
  if (file) write_file({message, kFile}, *file);
  for (const auto& [name, listing] : folders) {
    pbf_writer folder(message, kFolder);
    folder.add_bytes(kFolderName, name);
    folder.add_uint64(kFolderVersion, listing.version);
    folder.add_bytes(kNames, listing.names);
  }
  Scratch scratch;
  const std::optional<Bytes> frame = compress(bytes_of(content), Compression::kZstd, scratch);
  const std::string rest = (frame ? "z" : "-") + std::string(frame ? text_of(*frame) : content);
  const std::uint64_t sum = checksum(bytes_of(rest));
  return std::string(kIndexMark).append(text_of(std::as_bytes(std::span(&sum, 1)))).append(rest);
}

std::optional<SourceIndex> SourceIndex::unpack(Bytes packed, const Limits& limits) try {
  if (packed.size() <= kIndexHeaderBytes || !text_of(packed).starts_with(kIndexMark)) return std::nullopt;
  const Bytes rest = packed.subspan(kIndexHeaderBytes);
  if (checksum(rest) != load<std::uint64_t>(packed, kIndexMark.size())) return std::nullopt;
  Scratch scratch;
  Bytes content = rest.subspan(1);
  if (text_of(rest)[0] == 'z')
    content = unpack_exactly(unpack_zstd, content, zstd_content_size(content), limits, scratch);

  SourceIndex index;
  for (pbf_reader message(text_of(content).data(), content.size()); message.next();) {
    switch (message.tag_and_type()) {
      // clang-format off
      case as_number(kLocation): index.location = message.get_uint64(); break;
      case as_bytes(kFile): index.file = read_file(message.get_message()); break;
      case as_bytes(kFolder): index.folders.insert(read_folder(message.get_message())); break;
      default: message.skip();
        // clang-format on
    }
  }
  return index;
} catch (const SampleError&) {
  return std::nullopt;
} catch (const protozero::exception&) {
  return std::nullopt;
}

}  // namespace dlfeed::io
