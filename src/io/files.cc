#include "io/files.h"

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/stopwatch.h"
#include "io/planned_reads.h"

namespace dlfeed {

StorageError::StorageError(const std::string& what, int code)
    : IoError(fmt::format("{}: {}.", what, system_message(code)), code) {}

// The high half changes only with the content. The low half also changes with the tag, as it does on a rename.
std::uint64_t FileInfo::version() const {
  const std::uint64_t content = chain_checksum(size, modified != 0 ? static_cast<std::uint64_t>(modified) : tag);
  return content << 32 | (chain_checksum(content, tag) & 0xFFFFFFFC) | (tag != 0 ? 2 : 0) | 1;
}

void RandomAccessFile::read(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const {
  const Bytes prefetched = io.prefetched != nullptr ? io.prefetched->find(*this, {offset, into.size()}) : Bytes();
  if (prefetched.size() == into.size()) return copy_bytes(prefetched, into.data());
  if (!fits(offset, into.size(), size())) fail<IoError>("{} ends before byte {}.", path_, offset + into.size());
  detail::TimedRead timed(io.stopwatch, traits_.latency);
  timed.note_size(into.size());
  read_at(offset, into, io);
  if (io.unchecked == nullptr || !io.unchecked->add(*this)) check_unchanged(io);
}

Bytes RandomAccessFile::read(Extent extent, Scratch& scratch, const IoContext& io) const {
  const Bytes prefetched = io.prefetched != nullptr ? io.prefetched->find(*this, extent) : Bytes();
  if (!prefetched.empty()) return prefetched;
  const std::span<std::byte> bytes = scratch.allocate(extent.size);
  read(extent.offset, bytes, io);
  return bytes;
}

std::string RandomAccessFile::read_text(Extent extent, const IoContext& io) const {
  std::string text(extent.size, '\0');
  read(extent.offset, std::as_writable_bytes(std::span(text)), io);
  return text;
}

FileSystem::Content FileSystem::read_whole(const std::string& path, std::uint64_t /*known_version*/,
                                           const Allocate& allocate, const IoContext& io) const {
  const FilePtr file = open(path);
  const std::span<std::byte> bytes = allocate(file->size());
  if (!bytes.empty()) file->read_at(0, bytes, io);
  file->check_unchanged(io);
  return {bytes, file->info().version()};
}

PendingReadPtr RandomAccessFile::start_read(std::uint64_t /*offset*/, std::span<std::byte> /*into*/,
                                            const ReadCallback& /*on_ready*/) const {
  return nullptr;
}

PendingReadPtr FileSystem::start_read_whole(const std::string& /*path*/, std::uint64_t /*known_version*/,
                                            const Allocate& /*allocate*/, const ReadCallback& /*on_ready*/) const {
  return nullptr;
}

Bytes WholeFile::read(Scratch& scratch, const IoContext& io) const {
  const Bytes prefetched = io.prefetched != nullptr ? io.prefetched->find(*this) : Bytes();
  if (!prefetched.empty()) return prefetched;
  return io::fetch(
      *this, [&scratch](std::size_t bytes) { return scratch.allocate(bytes); }, io);
}

bool detail::UncheckedFiles::add(const RandomAccessFile& file) {
  for (FilePtr& entry : files_) {
    if (!entry) entry = file.weak_from_this().lock();
    if (entry.get() == &file) return true;
  }
  return false;
}

void detail::UncheckedFiles::check(const IoContext& io) {
  for (const FilePtr& file : files_) {
    if (file) file->check_unchanged(io);
  }
  files_ = {};
}

namespace io {

const FileSystemPtr& local_files() {
  // It is never destroyed, because a detached thread may still use it when the process exits.
  static const auto* const files = new FileSystemPtr(with_retries(local_file_system()));
  return *files;
}

Bytes fetch(const WholeFile& file, const FileSystem::Allocate& allocate, const IoContext& io) {
  detail::TimedRead timed(io.stopwatch, file.file_system->traits().latency);
  const auto allocate_checked = [&](std::size_t size) {
    check_sample_bytes(size, {.sample_bytes = file.most_bytes});
    timed.note_size(size);
    return allocate(size);
  };
  const auto [bytes, version] = file.file_system->read_whole(
      file.path, file.version != nullptr ? file.version->load() : 0, std::ref(allocate_checked), io);
  note_version(file, version);
  return bytes;
}

void note_version(const WholeFile& file, std::uint64_t version) {
  if (file.version == nullptr) return;
  for (std::uint64_t known = *file.version; known != version;) {
    if (known != 0 && known >> 32 != version >> 32) fail_on_change(file.path);
    if (file.version->compare_exchange_strong(known, version)) break;
  }
}

void fail_on_change(const std::string& path) {
  fail_io(ESTALE, "{} has changed since it was opened. Open the dataset again.", path);
}

FileType type_or_missing(const FileSystem& file_system, const std::string& path) try {
  return file_system.stat(path).type;
} catch (const IoError&) {
  return FileType::kMissing;
}

void list_if_possible(const FileSystem& file_system, const std::string& folder,
                      const FileSystem::VisitEntry& visit) try {
  file_system.list(folder, visit);
} catch (const IoError&) {
  // The entries before the error have been visited.
}

}  // namespace io
}  // namespace dlfeed
