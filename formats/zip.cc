#include "formats/zip.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "core/encoding.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/decompression_window.h"
#include "formats/libarchive.h"
#include "io/compression.h"
#include "io/inflater.h"

namespace dlfeed::formats {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kLocator64 = "PK\6\7";
constexpr std::string_view kEnd64 = "PK\6\6";

constexpr std::size_t kLocalHeaderBytes = 30;
constexpr std::size_t kEntryBytes = 46;
constexpr std::size_t kEndBytes = 22;
constexpr std::size_t kLocator64Bytes = 20;
constexpr std::size_t kEnd64Bytes = 56;
constexpr std::uint32_t kSeeZip64 = 0xFFFFFFFF;

[[noreturn]] void fail_as_corrupt() { fail<SampleError>("The zip file is truncated or corrupt. Copy it again."); }

std::string read_record(const RandomAccessFile& file, Extent extent, std::string_view signature,
                        const IoContext& io = {}) {
  if (!fits(extent.offset, extent.size, file.size())) fail_as_corrupt();
  std::string record = file.read_text(extent, io);
  if (!record.empty() && !record.starts_with(signature)) fail_as_corrupt();
  return record;
}

/// The end record lies behind the directory, before a comment of up to 65,535 bytes.
Extent find_directory(const RandomAccessFile& file) {
  const std::uint64_t length = std::min<std::uint64_t>(file.size(), kLocator64Bytes + kEndBytes + 65535);
  const std::string tail = file.read_text({file.size() - length, length});
  const std::size_t at = length < kEndBytes ? std::string::npos : tail.rfind(kEnd, length - kEndBytes);
  if (at == std::string::npos) fail_as_corrupt();
  if (at < kLocator64Bytes || !std::string_view(tail).substr(at - kLocator64Bytes).starts_with(kLocator64)) {
    return {load<std::uint32_t>(bytes_of(tail), at + 16), load<std::uint32_t>(bytes_of(tail), at + 12)};
  }
  const std::string end =
      read_record(file, {load<std::uint64_t>(bytes_of(tail), at - kLocator64Bytes + 8), kEnd64Bytes}, kEnd64);
  return {load<std::uint64_t>(bytes_of(end), 48), load<std::uint64_t>(bytes_of(end), 40)};
}

/// Reads the directory piece by piece, so that a false size takes no memory.
class Directory {
 public:
  Directory(const RandomAccessFile& file, Extent extent) : file_(file), unread_(extent) {
    if (!fits(extent.offset, extent.size, file.size())) fail_as_corrupt();
  }

  /// Enough to hold any entry, or all that is left.
  Bytes ahead() {
    if (piece_.size() - at_ < kLongestEntry && unread_.size != 0) {
      const std::uint64_t more = std::min(unread_.size, kPieceBytes);
      piece_ = piece_.substr(std::exchange(at_, 0)) + file_.read_text({unread_.offset, more});
      unread_ = {unread_.offset + more, unread_.size - more};
    }
    return bytes_of(piece_).subspan(at_);
  }

  void skip(std::size_t bytes) { at_ += bytes; }

 private:
  static constexpr std::size_t kLongestEntry = kEntryBytes + std::size_t{3} * 65535;
  static constexpr std::uint64_t kPieceBytes = std::uint64_t{4} << 20;

  const RandomAccessFile& file_;
  Extent unread_;
  std::string piece_;
  std::size_t at_ = 0;
};

/// Numbers that do not fit in 32 bits are in the extra field with the tag 1.
void widen_numbers(Bytes extra, Member& member) {
  while (extra.size() >= 4) {
    Bytes field = extra.subspan(4, std::min<std::size_t>(load<std::uint16_t>(extra, 2), extra.size() - 4));
    const bool is_zip64 = load<std::uint16_t>(extra) == 1;
    extra = extra.subspan(4 + field.size());
    for (std::uint64_t* number : {&member.size, &member.stored_size, &member.offset}) {
      if (!is_zip64 || *number != kSeeZip64 || field.size() < 8) continue;
      *number = load<std::uint64_t>(field);
      field = field.subspan(8);
    }
  }
}

Member::Method method_of(Bytes entry) {
  if ((load<std::uint16_t>(entry, 8) & 1) != 0) return Member::Method::kEncrypted;
  switch (load<std::uint16_t>(entry, 10)) {
    case 0:
      return Member::Method::kPlain;
    case 8:
      return Member::Method::kDeflate;
    case 9:
      return Member::Method::kDeflate64;
    default:
      return Member::Method::kRareInZip;
  }
}

std::uint64_t length_of_local_header(Bytes header) {
  return kLocalHeaderBytes + load<std::uint16_t>(header, 26) + load<std::uint16_t>(header, 28);
}

/// Two runs of bytes, end to end.
class JoinedStream final : public Stream {
 public:
  JoinedStream(Bytes first, Bytes second) : rest_{first, second} {}

  std::size_t read(std::span<std::byte> into) override {
    std::size_t filled = 0;
    for (Bytes& bytes : rest_) {
      const std::size_t count = std::min(bytes.size(), into.size() - filled);
      copy_bytes(bytes.first(count), into.data() + filled);
      bytes = bytes.subspan(count);
      filled += count;
    }
    return filled;
  }

 private:
  std::array<Bytes, 2> rest_;
};

/// Gives libarchive a zip file of this one member, so that it need not go through those before it.
Bytes unpack_by_library(const RandomAccessFile& file, const Member& member, Bytes stored, const Limits& limits,
                        Scratch& scratch, const IoContext& io) {
  constexpr std::uint16_t kSizesComeLater = 8;
  if (std::max(member.size, member.stored_size) >= kSeeZip64)
    fail<SampleError>("It has 4 GiB or more, and is compressed in a rare way.");
  std::string text = read_record(file, {member.offset, kLocalHeaderBytes}, kLocalHeader, io) + 'a';
  const std::span header = std::as_writable_bytes(std::span(text));
  store(header, 6, static_cast<std::uint16_t>(load<std::uint16_t>(header, 6) & ~kSizesComeLater));
  store(
      header, 14,
      std::array{*member.crc, static_cast<std::uint32_t>(member.stored_size), static_cast<std::uint32_t>(member.size)});
  // The lengths of its name, "a", and of its extra fields.
  store(header, 26, std::array<std::uint16_t, 2>{1, 0});

  if (const auto method = load<std::uint16_t>(header, 8); method == 14 || method == 95 || method == 98)
    check_window(method == 14   ? Packing::kLzmaInZip
                 : method == 95 ? Packing::kXz
                                : Packing::kPpmdInZip,
                 stored, limits);
  const std::span<std::byte> content = scratch.allocate(member.size);
  return content.first(
      unpacking_stream(std::make_unique<JoinedStream>(header, stored), LibraryReader::Format::kZip)->read(content));
}

/// A link's content is its target. Empty where that cannot be read.
std::string read_link(const RandomAccessFile& file, const Member& member) try {
  constexpr Limits kLongestPath = {.sample_bytes = 4096};
  Scratch scratch;
  return std::string(text_of(read_member(file, member, kLongestPath, scratch, {})));
} catch (const SampleError&) {
  return "";
}

}  // namespace

bool starts_like_zip(std::string_view start) { return start.starts_with(kLocalHeader) || start.starts_with(kEnd); }

std::string_view first_name_in_zip(std::string_view start) {
  if (!start.starts_with(kLocalHeader) || start.size() < kLocalHeaderBytes) return "";
  return start.substr(kLocalHeaderBytes, load<std::uint16_t>(bytes_of(start), 26));
}

Contents list_zip(const RandomAccessFile& file) {
  Directory directory(file, find_directory(file));
  Contents contents;
  for (Bytes entry = directory.ahead(); !entry.empty(); entry = directory.ahead()) {
    if (entry.size() < kEntryBytes || !text_of(entry).starts_with(kDirectoryEntry)) fail_as_corrupt();
    const std::size_t name_size = load<std::uint16_t>(entry, 28);
    const std::size_t extra_size = load<std::uint16_t>(entry, 30);
    const std::size_t size = kEntryBytes + name_size + extra_size + load<std::uint16_t>(entry, 32);
    if (size > entry.size()) fail_as_corrupt();
    std::string name(text_of(entry.subspan(kEntryBytes, name_size)));
    if (!is_utf8(name)) name = to_utf8(name, "CP437");
    std::ranges::replace(name, '\\', '/');

    Member member = {load<std::uint32_t>(entry, 24),
                     load<std::uint32_t>(entry, 42),
                     load<std::uint32_t>(entry, 20),
                     load<std::uint32_t>(entry, 16),
                     method_of(entry),
                     true};
    widen_numbers(entry.subspan(kEntryBytes + name_size, extra_size), member);
    if (member.method == Member::Method::kPlain && member.size != member.stored_size) fail_as_corrupt();
    directory.skip(size);
    if (name.ends_with('/')) continue;
    if (S_ISLNK(load<std::uint16_t>(entry, 40)))
      contents.links.emplace(contents.members.size(), target_from_root(name, read_link(file, member)));
    contents.add(name, member);
  }
  return contents;
}

void check_readable(const Member& member) {
  if (member.method == Member::Method::kEncrypted) fail<SampleError>("It is encrypted, which dlfeed cannot read.");
  if (member.method == Member::Method::kDeflate64) {
    fail<SampleError>(
        "It is compressed with Deflate64, as Windows does in large zip files, which dlfeed cannot read. Unpack the "
        "archive with unzip or 7z.");
  }
}

Member past_header(const RandomAccessFile& file, Member member, const IoContext& io) {
  check_readable(member);
  if (std::exchange(member.has_header, false)) {
    const std::string header = read_record(file, {member.offset, kLocalHeaderBytes}, kLocalHeader, io);
    member.offset += length_of_local_header(bytes_of(header));
  }
  if (!fits(member.offset, member.stored_size, file.size()))
    fail<SampleError>("The archive is truncated: it ends inside this file.");
  return member;
}

Bytes read_member(const RandomAccessFile& file, const Member& member, const Limits& limits, Scratch& scratch,
                  const IoContext& io) {
  check_sample_bytes(member.size, limits);
  check_sample_bytes(member.stored_size, limits);
  Bytes bytes = file.read({past_header(file, member, io).offset, member.stored_size}, scratch, io);
  if (member.method == Member::Method::kDeflate)
    bytes = io::unpack_exactly(io::unpack_deflate, bytes, member.size, limits, scratch);
  if (member.method == Member::Method::kRareInZip) bytes = unpack_by_library(file, member, bytes, limits, scratch, io);
  if (member.crc && io::crc32(bytes) != *member.crc)
    fail<SampleError>("The zip file is corrupt: this file's checksum is wrong.");
  return bytes;
}

Bytes read_start(const RandomAccessFile& file, const Member& member, std::size_t most, Scratch& scratch) {
  const Extent stored = {past_header(file, member).offset, member.stored_size};
  if (member.method == Member::Method::kRareInZip)
    fail<SampleError>("It is compressed in another way than by deflate.");
  if (member.method == Member::Method::kPlain) return file.read({stored.offset, std::min(most, stored.size)}, scratch);
  const std::span<std::byte> start = scratch.allocate(std::min(most, member.size));
  return start.first(io::Inflater(file, stored, io::Inflater::Wrapping::kNone, kPlainIo).read(start));
}

}  // namespace dlfeed::formats
