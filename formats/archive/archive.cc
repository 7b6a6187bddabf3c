#include "formats/archive/archive.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/archive/tar_listing.h"
#include "formats/zip.h"
#include "io/compression.h"

namespace dlfeed::formats::archive {
namespace {

// More than a conversion or a loader has in flight.
constexpr std::uint64_t kMostEntriesBehind = 8192;
constexpr std::uint64_t kLargestRemoteScan = std::uint64_t{64} << 20;

}  // namespace

Archive::Archive(const Source& source, Warnings& warnings) : source_(source) {
  starts_like_zip(source.file->read_text({0, std::min<std::uint64_t>(source.file->size(), 4)}))
      ? list_zip_file()
      : list_tar_file(warnings);
  std::vector<std::string> broken = contents_.follow_links();
  std::erase_if(broken, [](const std::string& link) { return is_clutter(from_root(link)); });
  if (!broken.empty()) {
    warnings.add(
        "{} has {} link(s) that lead to no file in it, such as '{}'. They are left out. To keep them, pack it with "
        "`tar --dereference`.",
        source.name, broken.size(), broken[0]);
  }
  for (const Member& each : contents_.members) {
    if (!each.is_in_stream()) continue;
    is_stream_ = true;
    last_entry_ = std::max(last_entry_, each.offset);
  }
}

void Archive::list_zip_file() {
  contents_ = list_zip(*source_.file);
  is_unusual_zip_ = !contents_.links.empty() ||
                    std::ranges::count(contents_.members, Member::Method::kRareInZip, &Member::method) != 0;
}

void Archive::list_tar_file(Warnings& warnings) {
  TarListing listing = list_tar(source_);
  contents_ = std::move(listing.contents);
  nesting_ = listing.nesting;
  const bool is_plain = std::ranges::none_of(contents_.members, &Member::is_in_stream);
  if (is_plain && !listing.is_from_index && source_.file->traits().is_remote &&
      source_.file->size() > kLargestRemoteScan) {
    warnings.add(Warnings::Topic::kSpeed,
                 "{} has no index, so opening it has fetched all of it. `dl-convert --index` stores one.",
                 source_.name);
  }
  if (const std::vector<std::string>& corruption = listing.corruption; !corruption.empty()) {
    warnings.add(Warnings::Topic::kCorruption, "{} may not be whole. {}{} {} file(s) were found in it.", source_.name,
                 corruption[0],
                 corruption.size() > 1 ? fmt::format(" It has {} more such place(s).", corruption.size() - 1) : "",
                 size());
  }
}

Bytes Archive::read(std::size_t member, Scratch& scratch, const IoContext& io) const {
  const Member& wanted = contents_.members[member];
  check_sample_bytes(wanted.size, source_.limits);
  check_header(*source_.file, wanted, scratch, io);
  const Bytes file = wanted.is_in_stream() ? read_from_stream(wanted.offset, scratch, io)
                                           : read_member(*source_.file, wanted, source_.limits, scratch, io);
  if (!name(member).ends_with(".gz")) return file;
  // A gzip file ends with the size of its content.
  const std::uint32_t size = file.size() < sizeof(size) ? 0 : load<std::uint32_t>(file, file.size() - sizeof(size));
  return io::unpack_exactly(io::unpack_gzip, file, size, source_.limits, scratch);
}

void Archive::add_requests(std::size_t member, ReadRequests& requests) const {
  // Only the header itself says how long it is.
  constexpr std::uint64_t kLikelyHeader = 256;
  const Member& wanted = contents_.members[member];
  const std::uint64_t size =
      wanted.stored_size + (wanted.has_header ? kLikelyHeader + contents_.names[member].size() : 0);
  if (wanted.header_checksum != 0) requests.add(*source_.file, header_of(wanted));
  if (!wanted.is_in_stream())
    requests.add(*source_.file, {wanted.offset, std::min(size, source_.file->size() - wanted.offset)});
}

void Archive::keep_if_sound(TarCursor& cursor) const try {
  passed_.put(cursor.entries() - 1, cursor.read());
} catch (const SampleError&) {
  // The error is left for the sample that wants this entry, if any does.
}

Bytes Archive::read_from_stream(std::uint64_t entry, Scratch& scratch, const IoContext& io) const {
  auto& [mutex, cursor_io, cursor] = stream_.get();
  const std::lock_guard lock(mutex);
  cursor_io = io;
  // Other threads will use what the cursor buffers, so the check for changes cannot wait.
  cursor_io.unchecked = nullptr;
  if (const chunks::CachedBlocks::Block bytes = passed_.take(entry))
    return Value::bytes(*bytes).copy_to(scratch).data();
  try {
    if (!cursor || cursor->entries() > entry) cursor.emplace(*source_.file, nesting_, source_.limits, cursor_io);
    while (cursor->entries() <= entry) {
      if (!cursor->advance()) fail<SampleError>("The archive ends before this file.");
      if (cursor->entries() <= entry && entry - cursor->entries() < kMostEntriesBehind) keep_if_sound(*cursor);
    }
    const Bytes bytes = Value::bytes(cursor->read()).copy_to(scratch).data();
    // Thousands of shards must not each keep a decompressor.
    if (entry == last_entry_) cursor.reset();
    return bytes;
  } catch (...) {
    cursor.reset();
    throw;
  }
}

}  // namespace dlfeed::formats::archive
