#include "formats/archive/tar_listing.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/archive/file_names.h"

namespace dlfeed::formats::archive {
namespace {

using protozero::pbf_wire_type;
using protozero::tag_and_type;

constexpr std::uint64_t kHeaderBytes = 512;

/// In an index, each member's name is followed by the fields that it has.
enum ListingTag : std::uint32_t { kNested = 1, kCorruption, kName, kSize, kOffset, kEntry, kHeader, kTarget };

std::uint32_t header_checksum(Bytes block) { return static_cast<std::uint32_t>(checksum(block)) | 1; }

bool asks_for_tars(const Source& source) {
  return std::ranges::any_of(source.fields,
                             [](const FieldChoice& field) { return stem_of_tar("." + field.stored).has_value(); });
}

/// Whether most of its first files are tars, as in ImageNet's, and those are not one field of a WebDataset.
bool holds_tars(const Source& source) {
  constexpr std::size_t kFilesTried = 5;
  constexpr std::uint64_t kMostEntriesTried = 8192;
  if (asks_for_tars(source)) return false;
  std::vector<std::string> tars;
  std::vector<std::string> others;
  TarCursor cursor(*source.file, TarCursor::Nesting::kFlat, source.limits);
  // In a compressed tar, the way to the next entry leads through all of this one.
  const auto can_pass = [&] {
    return !cursor.member().is_in_stream() || cursor.entry().size <= source.limits.sample_bytes;
  };
  for (bool goes_on = true; goes_on && tars.size() + others.size() < kFilesTried && cursor.advance();
       goes_on = can_pass()) {
    source.note_entry();
    const std::string_view name = from_root(cursor.entry().name);
    if (cursor.entry().is_file && !is_clutter(name)) (stem_of_tar(name) ? tars : others).emplace_back(key_of(name));
    if (cursor.entries() > kMostEntriesTried) break;
  }
  return !tars.empty() && tars.size() >= others.size() && std::ranges::find_first_of(tars, others) == tars.end();
}

TarListing scan_tar(const Source& source, bool notes_headers) {
  const Limits& limits = source.limits;
  TarListing listing = {.nesting = holds_tars(source) ? TarCursor::Nesting::kEnterTars : TarCursor::Nesting::kFlat};
  Contents& contents = listing.contents;
  TarCursor cursor(*source.file, listing.nesting, limits);
  for (std::uint64_t listed_bytes = 0; cursor.advance(); source.note_entry()) {
    const Entry& entry = cursor.entry();
    Member member = cursor.member();
    if (member.is_in_stream() && entry.size > limits.sample_bytes && !entry.is_sparse)
      check_opening_bytes(fmt::format("Unpacking '{}' in it", entry.name), entry.size, limits);
    listed_bytes += entry.name.size() + entry.target.value_or("").size() + sizeof(Member);
    check_opening_bytes("The list of its files", listed_bytes, limits);
    if (notes_headers && !member.is_in_stream())
      member.header_checksum = header_checksum(bytes_of(source.file->read_text(header_of(member))));
    if (entry.target) contents.links.emplace(contents.members.size(), *entry.target);
    if (entry.target || entry.is_file) contents.add(entry.name, member);
  }
  listing.corruption = cursor.corruption();
  return listing;
}

std::string pack_listing(const TarListing& listing) {
  const Contents& contents = listing.contents;
  std::string packed;
  protozero::pbf_writer message(packed);
  message.add_bool(kNested, listing.nesting == TarCursor::Nesting::kEnterTars);
  for (const std::string& sentence : listing.corruption) message.add_bytes(kCorruption, sentence);
  for (std::size_t number = 0; number < contents.members.size(); ++number) {
    const Member& member = contents.members[number];
    message.add_bytes(kName, contents.names[number].data(), contents.names[number].size());
    message.add_uint64(kSize, member.size);
    message.add_uint64(member.is_in_stream() ? kEntry : kOffset, member.offset);
    message.add_uint32(kHeader, member.header_checksum);
    if (contents.links.contains(number)) message.add_bytes(kTarget, contents.links.at(number));
  }
  return packed;
}

/// Empty if it is malformed, or names bytes outside the file.
std::optional<TarListing> unpack_listing(const std::string& packed, const Source& source) try {
  TarListing listing = {.is_from_index = true};
  std::vector<Member>& members = listing.contents.members;
  for (protozero::pbf_reader message(packed); message.next();) {
    if (message.tag() > kName && members.empty()) return std::nullopt;
    switch (message.tag_and_type()) {
      case tag_and_type(kNested, pbf_wire_type::varint):
        if (message.get_uint32() != 0) listing.nesting = TarCursor::Nesting::kEnterTars;
        break;
      case tag_and_type(kCorruption, pbf_wire_type::length_delimited):
        listing.corruption.push_back(message.get_bytes());
        break;
      case tag_and_type(kName, pbf_wire_type::length_delimited):
        listing.contents.add(message.get_bytes(), {});
        check_opening_bytes("The list of its files", members.size() * sizeof(Member), source.limits);
        break;
      case tag_and_type(kSize, pbf_wire_type::varint):
        members.back().size = members.back().stored_size = message.get_uint64();
        break;
      case tag_and_type(kEntry, pbf_wire_type::varint):
        members.back().method = Member::Method::kStream;
        [[fallthrough]];
      case tag_and_type(kOffset, pbf_wire_type::varint):
        members.back().offset = message.get_uint64();
        break;
      case tag_and_type(kHeader, pbf_wire_type::varint):
        members.back().header_checksum = message.get_uint32();
        break;
      case tag_and_type(kTarget, pbf_wire_type::length_delimited):
        listing.contents.links[members.size() - 1] = message.get_bytes();
        break;
      default:
        message.skip();
    }
  }
  const auto is_sound = [&](const Member& member) {
    return member.is_in_stream()
               ? member.header_checksum == 0
               : member.offset >= kHeaderBytes && fits(member.offset, member.size, source.file->size());
  };
  return std::ranges::all_of(members, is_sound) ? std::optional(std::move(listing)) : std::nullopt;
} catch (const protozero::exception&) {
  return std::nullopt;
}

/// The index records these reads, and by them tells a copy of the tar from another of its size.
void read_spot_checks(const RandomAccessFile& file, const std::vector<Member>& members) {
  constexpr std::size_t kHeadersRead = 8;
  constexpr std::uint64_t kEndBytes = 4096;
  for (std::size_t spot = 1; spot <= kHeadersRead && !members.empty(); ++spot) {
    const Member& member = members[(members.size() - 1) * spot / kHeadersRead];
    if (!member.is_in_stream()) file.read_text(header_of(member));
  }
  // A compressed tar ends with a checksum of its content.
  file.read_text({file.size() - std::min(file.size(), kEndBytes), std::min(file.size(), kEndBytes)});
}

}  // namespace

TarListing list_tar(const Source& source) {
  // Fields that are tars change how it is listed, and the index is for any choice of fields.
  if (!source.index || asks_for_tars(source)) return scan_tar(source, /*notes_headers=*/false);
  if (const std::string stored = source.index->stored_scan(); !stored.empty()) {
    if (std::optional<TarListing> listing = unpack_listing(stored, source)) return std::move(*listing);
  }
  if (!source.index->records_scan()) return scan_tar(source, /*notes_headers=*/false);
  TarListing listing;
  source.index->record_scan([&] { return pack_listing(listing = scan_tar(source, /*notes_headers=*/true)); });
  if (source.index->records_reads()) read_spot_checks(*source.file, listing.contents.members);
  return listing;
}

Extent header_of(const Member& member) { return {member.offset - kHeaderBytes, kHeaderBytes}; }

void check_header(const RandomAccessFile& file, const Member& member, Scratch& scratch, const IoContext& io) {
  if (member.header_checksum == 0 ||
      member.header_checksum == header_checksum(file.read(header_of(member), scratch, io)))
    return;
  fail_io(ESTALE, "{} differs from its index at byte {}. Run `dl-convert --index` on it again, or remove the index.",
          file.path(), header_of(member).offset);
}

}  // namespace dlfeed::formats::archive
