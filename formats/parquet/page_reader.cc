#include "formats/parquet/page_reader.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/parquet/codecs.h"
#include "formats/parquet/integer_encodings.h"
#include "formats/parquet/page_memory.h"
#include "formats/parquet/thrift_reader.h"
#include "io/compression.h"

namespace dlfeed::formats::parquet {
namespace {

/// In a page of the second version, the header gives their `size`.
std::vector<std::uint8_t> read_levels(PageCursor& in, const PageHeader& header, std::size_t highest, Encoding encoding,
                                      std::uint64_t size) {
  const bool is_sized = header.type == PageType::kDataV2;
  const Bytes sized = in.take(is_sized ? size : 0);
  if (highest == 0 || header.entries == 0) return {};
  const auto bits = static_cast<unsigned>(std::bit_width(highest));
  std::vector<std::uint8_t> levels(header.entries);
  if (is_sized || encoding == Encoding::kRunLength) {
    decode_runs(is_sized ? sized : in.take_sized(), bits, std::span(levels));
  } else if (encoding == Encoding::kBitPacked) {
    decode_old_levels(in, bits, levels);
  } else {
    fail_on_corrupt_page();
  }
  if (std::ranges::max(levels) > highest) fail_on_corrupt_page();
  return levels;
}

}  // namespace

void PageReader::fetch(std::uint64_t offset, std::span<std::byte> into, bool is_exact) const {
  IoContext io = context_.io;
  io.is_planned = io.is_planned || is_exact;
  file_.read(offset, into, io);
  context_.bytes_read += into.size();
}

PageHeader PageReader::header_at(std::uint64_t offset) const {
  if (offset < chunk_.extent.offset || offset >= chunk_.extent.end())
    fail<SampleError>("A page lies outside its column.");
  const std::uint64_t room = chunk_.extent.end() - offset;
  // Nothing says how long a header is, and it may hold the page's least and greatest value.
  for (std::uint64_t size = 256;; size *= 16) {
    std::vector<std::byte> bytes(std::min(size, room));
    fetch(offset, bytes);
    try {
      const PageHeader header = parse_page_header(bytes);
      if (!fits(header.header_bytes, header.stored_bytes, room)) fail<SampleError>("A page is longer than its column.");
      // A run of a few bytes can stand for any number of entries.
      check_sample_bytes(product(std::array{header.entries}, sizeof(Extent)), limits_);
      return header;
    } catch (const ThriftReader::Truncated&) {
      if (size >= std::min(room, limits_.sample_bytes)) throw;
    }
  }
}

bool PageReader::is_stored_plainly(const PageHeader& header) const {
  return chunk_.codec == Codec::kNone || !header.is_compressed;
}

Values PageReader::read_body(std::uint64_t offset, const PageHeader& header) const {
  check_sample_bytes(std::max(header.stored_bytes, header.uncompressed_bytes), limits_);
  const auto body = allocate_page(is_stored_plainly(header) ? header.stored_bytes : header.uncompressed_bytes);
  // Not the sample's scratch, which the loader takes for the size of a sample.
  thread_local Scratch scratch;
  scratch.reset();
  const std::span<std::byte> stored = is_stored_plainly(header) ? *body : scratch.allocate(header.stored_bytes);
  fetch(offset, stored);
  if (header.crc && io::crc32(stored) != *header.crc) fail<SampleError>("A page is corrupt: its checksum is wrong.");
  if (is_stored_plainly(header)) return {.bytes = body, .file_offset = offset};
  if (!fits(header.repetition_bytes, header.definition_bytes, std::min(stored.size(), body->size())))
    fail_on_corrupt_page();
  const std::size_t levels = header.repetition_bytes + header.definition_bytes;
  copy_bytes(stored.first(levels), body->data());
  decompress(chunk_.codec, stored.subspan(levels), std::span(*body).subspan(levels));
  return {body};
}

std::size_t PageReader::decode_levels(Bytes body, const PageHeader& header, Page& page) const {
  page.values.count = page.entries = header.entries;
  if (header.type == PageType::kDictionary) return 0;
  PageCursor in(body);
  page.repetitions =
      read_levels(in, header, leaf_.item_levels.size(), header.repetition_encoding, header.repetition_bytes);
  page.definitions = read_levels(in, header, leaf_.defined, header.definition_encoding, header.definition_bytes);
  if (leaf_.defined != 0) page.values.count = std::ranges::count(page.definitions, leaf_.defined);
  if (page.values.count == page.entries) page.definitions = {};
  return body.size() - in.rest().size();
}

/// A checksum is of the whole page, which must then be read once.
bool PageReader::is_worth_walking(const PageHeader& header) const {
  constexpr std::uint64_t kLargeString = std::uint64_t{16} << 10;
  const tables::ColumnType& type = leaf_.type;
  const bool is_plain = header.encoding == Encoding::kPlain ||
                        (header.type == PageType::kDictionary && header.encoding == Encoding::kPlainDictionary);
  return leaf_.physical == Physical::kByteArray && type.depth == 0 && type.field.kind != Kind::kArray && is_plain &&
         is_stored_plainly(header) && !header.crc &&
         header.stored_bytes / kLargeString >= std::max<std::uint64_t>(header.entries, 1);
}

/// Each string follows its length, so only the lengths are read, one after another.
Page PageReader::walk_strings(Extent body, const PageHeader& header) const {
  // No writer takes this much for a level.
  constexpr std::uint64_t kMostLevelBytes = 4;
  std::vector<std::byte> start(std::min(body.size, 64 + kMostLevelBytes * header.entries));
  fetch(body.offset, start);
  Page page;
  std::uint64_t position = decode_levels(start, header, page);
  page.values.strings.resize(page.values.count);
  for (Extent& string : page.values.strings) {
    std::array<std::byte, 4> length{};
    if (!fits(position, length.size(), body.size)) fail_on_corrupt_page();
    if (fits(position, length.size(), start.size())) {
      length = load<decltype(length)>(start, position);
    } else {
      fetch(body.offset + position, length, /*is_exact=*/true);
    }
    string = {body.offset + position + length.size(), load<std::uint32_t>(length)};
    position += length.size() + string.size;
  }
  if (position > body.size) fail_on_corrupt_page();
  return page;
}

Page PageReader::read(std::uint64_t offset, const PageHeader& header, const GetDictionary& dictionary) const {
  const std::uint64_t body_offset = offset + header.header_bytes;
  if (is_worth_walking(header)) return walk_strings({body_offset, header.stored_bytes}, header);
  Page page = {.values = read_body(body_offset, header)};
  page.values.start = decode_levels(*page.values.bytes, header, page);
  if (!dictionary) return page;
  const bool is_dictionary = header.type == PageType::kDictionary && header.encoding == Encoding::kPlainDictionary;
  page.values = decode_values(leaf_, is_dictionary ? Encoding::kPlain : header.encoding, std::move(page.values),
                              dictionary, limits_);
  return page;
}

Values PageReader::read_dictionary() const {
  const auto missing = []() -> std::shared_ptr<const Values> { fail<SampleError>("A page's dictionary is missing."); };
  const PageHeader header = header_at(chunk_.extent.offset);
  if (header.type != PageType::kDictionary) missing();
  return read(chunk_.extent.offset, header, missing).values;
}

}  // namespace dlfeed::formats::parquet
