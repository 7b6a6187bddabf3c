#include "io/planned_reads.h"

#include <algorithm>

#include "core/limit_checks.h"
#include "io/files.h"

namespace dlfeed::detail {
namespace {

using Read = PlannedReads::Read;

/// Whole files come first, in the order in which they were added.
std::pair<const RandomAccessFile*, std::uint64_t> start_of(const Read& read) { return {read.file, read.extent.offset}; }

bool is_same_file(const WholeFile& a, const WholeFile& b) { return a.file_system == b.file_system && a.path == b.path; }

bool joins(const Read& read, const Read& next, const StorageTraits& traits) {
  if (read.file != next.file) return false;
  if (read.file == nullptr) return is_same_file(read.whole, next.whole);
  return next.extent.end() <= read.extent.end() || (next.extent.offset <= read.extent.end() + traits.widest_gap &&
                                                    next.extent.end() - read.extent.offset <= traits.largest_merged);
}

}  // namespace

void PlannedReads::Read::fetch(const FileSystem::Allocate& allocate, const IoContext& io) {
  if (file == nullptr) {
    bytes = io::fetch(whole, allocate, io);
    return;
  }
  const std::span<std::byte> into = allocate(extent.size);
  file->read(extent.offset, into, io);
  bytes = into;
}

bool PlannedReads::Read::start(const FileSystem::Allocate& allocate, const ReadCallback& on_ready) {
  if (file != nullptr) {
    pending = file->start_read(extent.offset, allocate(extent.size), on_ready);
    return pending != nullptr;
  }
  const auto allocate_checked = [this, allocate](std::size_t size) {
    check_sample_bytes(extent.size = size, {.sample_bytes = whole.most_bytes});
    return allocate(size);
  };
  const std::uint64_t version = whole.version != nullptr ? whole.version->load() : 0;
  pending = whole.file_system->start_read_whole(whole.path, version, allocate_checked, on_ready);
  return pending != nullptr;
}

void PlannedReads::Read::finish(const IoContext& io) {
  const FileSystem::Content content = std::exchange(pending, nullptr)->finish(io);
  if (file == nullptr) io::note_version(whole, content.version);
  bytes = content.bytes;
}

void PlannedReads::add(const RandomAccessFile& file, Extent extent) {
  if (extent.size != 0 && extent.size <= largest_ && fits(extent.offset, extent.size, file.size()))
    reads_.push_back({&file, extent});
}

void PlannedReads::merge(const std::optional<StorageTraits>& in_place_of_stores) {
  std::ranges::stable_sort(reads_, {}, start_of);
  for (Read& next : std::exchange(reads_, {})) {
    if (reads_.empty() || !joins(reads_.back(), next, in_place_of_stores.value_or(next.traits()))) {
      reads_.push_back(std::move(next));
    } else {
      Extent& extent = reads_.back().extent;
      extent.size = std::max(extent.end(), next.extent.end()) - extent.offset;
    }
  }
}

Bytes PlannedReads::find(const RandomAccessFile& file, Extent extent) const {
  const auto after = std::ranges::upper_bound(reads_, std::pair(&file, extent.offset), {}, start_of);
  if (after == reads_.begin() || after[-1].file != &file) return {};
  const std::uint64_t offset = extent.offset - after[-1].extent.offset;
  return fits(offset, extent.size, after[-1].bytes.size()) ? after[-1].bytes.subspan(offset, extent.size) : Bytes();
}

Bytes PlannedReads::find(const WholeFile& file) const {
  const auto found = std::ranges::find_if(reads_, [&](const Read& read) { return is_same_file(read.whole, file); });
  return found == reads_.end() ? Bytes() : found->bytes;
}

}  // namespace dlfeed::detail
