#include "formats/archive/archive.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/archive/window.h"
#include "formats/archive/zip.h"

namespace dlfeed::formats::archive {
namespace {

// More than a conversion or a loader has in flight.
constexpr std::uint64_t kMostEntriesBehind = 8192;

bool is_in_stream(const Member& member) { return member.method == Member::Method::kStream; }

Contents list(const Source& source) {
  const std::string start = source.file->read_text({0, std::min(source.file->size(), kWindowHeaderBytes)});
  check_window(Packing::kXz, bytes_of(start), source.limits);
  if (starts_like_zip(start)) {
    Contents contents = list_zip(*source.file);
    if (!needs_libarchive(*source.file, contents, source.limits)) return contents;
  }
  return Cursor(*source.file).list(source.limits, [&] { source.note_entry(); });
}

}  // namespace

Archive::Archive(const Source& source) : source_(source), contents_(list(source)) {
  for (const Member& each : contents_.members) {
    if (!is_in_stream(each)) continue;
    is_stream_ = true;
    last_entry_ = std::max(last_entry_, each.offset);
  }
}

std::string_view Archive::name(std::size_t member) const {
  std::string_view name = contents_.names[member];
  while (name.starts_with("./") || name.starts_with('/')) name.remove_prefix(name.find('/') + 1);
  return name;
}

Bytes Archive::read(std::size_t member, Scratch& scratch) const {
  const Member& wanted = contents_.members[member];
  check_sample_bytes(wanted.size, source_.limits);
  return is_in_stream(wanted) ? read_from_stream(wanted.offset, scratch)
                              : read_member(*source_.file, wanted, source_.limits, scratch);
}

void Archive::add_needs(std::size_t member, io::Needs& needs) const {
  // Only the header itself says how long it is.
  constexpr std::uint64_t kLikelyHeader = 256;
  const Member& wanted = contents_.members[member];
  const std::uint64_t size =
      wanted.stored_size + (wanted.has_header ? kLikelyHeader + contents_.names[member].size() : 0);
  if (!is_in_stream(wanted))
    needs.add(*source_.file, {wanted.offset, std::min(size, source_.file->size() - wanted.offset)});
}

void Archive::keep_if_sound(Cursor& cursor) const try {
  passed_.put(cursor.entries() - 1, cursor.read(source_.limits));
} catch (const SampleError&) {
  // The fault is for the sample that wants this entry, if any does.
}

Bytes Archive::read_from_stream(std::uint64_t entry, Scratch& scratch) const {
  auto& [mutex, cursor] = stream_.get();
  const std::lock_guard lock(mutex);
  if (const io::CachedBlocks::Block bytes = passed_.take(entry)) return Value::bytes(*bytes).copy_to(scratch).data();
  try {
    if (!cursor || cursor->entries() > entry) cursor.emplace(*source_.file);
    while (cursor->entries() <= entry) {
      if (!cursor->advance()) fail<SampleError>("The archive ends before this file.");
      if (cursor->entries() <= entry && entry - cursor->entries() < kMostEntriesBehind) keep_if_sound(*cursor);
    }
    const Bytes bytes = Value::bytes(cursor->read(source_.limits)).copy_to(scratch).data();
    // Thousands of shards must not each keep a decompressor.
    if (entry == last_entry_) cursor.reset();
    return bytes;
  } catch (...) {
    cursor.reset();
    throw;
  }
}

}  // namespace dlfeed::formats::archive
