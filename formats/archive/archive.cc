#include "formats/archive/archive.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/zip.h"
#include "io/compression.h"

namespace dlfeed::formats::archive {
namespace {

// More than a conversion or a loader has in flight.
constexpr std::uint64_t kMostEntriesBehind = 8192;

bool is_in_stream(const Member& member) { return member.method == Member::Method::kStream; }

/// Whether most of its first files are tars, as in ImageNet's, and those are not one field of a WebDataset.
bool holds_tars(const Source& source) {
  constexpr std::size_t kFilesTried = 5;
  if (std::ranges::any_of(source.fields,
                          [](const FieldChoice& field) { return stem_of_tar("." + field.stored).has_value(); }))
    return false;
  std::vector<std::string> tars;
  std::vector<std::string> others;
  TarCursor cursor(*source.file, TarCursor::Nesting::kFlat, source.limits);
  // In a compressed tar, the way to the next entry leads through all of this one.
  const auto can_pass = [&] {
    return !is_in_stream(cursor.member()) || cursor.entry().size <= source.limits.sample_bytes;
  };
  for (bool goes_on = true; goes_on && tars.size() + others.size() < kFilesTried && cursor.advance();
       goes_on = can_pass()) {
    source.note_entry();
    const std::string_view name = from_root(cursor.entry().name);
    if (cursor.entry().is_file && !is_clutter(name)) (stem_of_tar(name) ? tars : others).emplace_back(key_of(name));
    if (cursor.entries() > kMostEntriesBehind) break;
  }
  return !tars.empty() && tars.size() >= others.size() && std::ranges::find_first_of(tars, others) == tars.end();
}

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
    if (!is_in_stream(each)) continue;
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
  const Limits& limits = source_.limits;
  if (holds_tars(source_)) nesting_ = TarCursor::Nesting::kEnterTars;
  TarCursor cursor(*source_.file, nesting_, limits);
  for (std::uint64_t listed_bytes = 0; cursor.advance(); source_.note_entry()) {
    const Entry& entry = cursor.entry();
    const Member member = cursor.member();
    if (is_in_stream(member) && entry.size > limits.sample_bytes && !entry.is_sparse)
      check_opening_bytes(fmt::format("Unpacking '{}' in it", entry.name), entry.size, limits);
    listed_bytes += entry.name.size() + entry.target.value_or("").size() + sizeof(Member);
    check_opening_bytes("The list of its files", listed_bytes, limits);
    if (entry.target) contents_.links.emplace(size(), *entry.target);
    if (entry.target || entry.is_file) contents_.add(entry.name, member);
  }
  if (const std::vector<std::string>& corruption = cursor.corruption(); !corruption.empty()) {
    warnings.add(Warnings::Topic::kCorruption, "{} may not be whole. {}{} {} file(s) were found in it.", source_.name,
                 corruption[0],
                 corruption.size() > 1 ? fmt::format(" It has {} more such place(s).", corruption.size() - 1) : "",
                 size());
  }
}

Bytes Archive::read(std::size_t member, Scratch& scratch, const IoContext& io) const {
  const Member& wanted = contents_.members[member];
  check_sample_bytes(wanted.size, source_.limits);
  const Bytes file = is_in_stream(wanted) ? read_from_stream(wanted.offset, scratch, io)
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
  if (!is_in_stream(wanted))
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
