#include "io/file_set.h"

#include "core/checksum.h"
#include "core/limit_checks.h"
#include "core/stopwatch.h"
#include "io/cold_reads.h"
#include "io/read_scope.h"
#include "io/retry.h"
#include "io/system.h"

namespace dlfeed::io {
namespace {

constexpr std::uint64_t kIsSettled = 2;

/// The high half changes with the content, and the low half with anything.
std::uint64_t mark_of(const Version& version) {
  const std::uint64_t content = chain_checksum(version.size, static_cast<std::uint64_t>(version.written));
  return content << 32 | (version.stamp() & 0xFFFFFFFC) | (version.is_settled() ? kIsSettled : 0) | 1;
}

}  // namespace

Bytes FileSet::read(std::uint64_t number, std::string_view name, Scratch& scratch) const {
  const PrefetchedBytes* piece = ReadScope::find(identity(), number);
  if (piece != nullptr && piece->place == number && !piece->bytes.empty()) return piece->bytes;
  return fetch(number, name, [&scratch](std::size_t bytes) { return scratch.allocate(bytes); });
}

Bytes FileSet::fetch(std::uint64_t number, std::string_view name, const AllocateBytes& allocate) const {
  thread_local std::string path;
  if (name.starts_with('/')) {
    path = name;
  } else {
    path.assign(folder_).append("/").append(name);
  }
  TimedRead timed;
  const AllocateBytes allocate_timed = [&](std::size_t bytes) {
    timed.note_size(bytes);
    return allocate(bytes);
  };
  return with_retries([&](bool /*is_retry*/) { return fetch_once(number, path.c_str(), allocate_timed); });
}

std::uint64_t FileSet::remember(std::uint64_t number, const char* path, const Version& version) const {
  const std::uint64_t mark = mark_of(version);
  std::uint64_t first = 0;
  if (!marks_[number].compare_exchange_strong(first, mark) && first >> 32 != mark >> 32) fail_on_change(path);
  if (first != 0 && (first & kIsSettled) == 0) marks_[number] = mark;
  return marks_[number];
}

Bytes FileSet::fetch_once(std::uint64_t number, const char* path, const AllocateBytes& allocate) const {
  if (cache_) {
    // Each process asks the source once whether the file is still the same.
    const std::uint64_t mark = marks_[number] != 0 ? marks_[number].load() : remember(number, path, version_of(path));
    if (const std::optional<Bytes> cached = cache_->get(path, mark, limits_.sample_bytes, allocate)) return *cached;
  }
  Version version;
  const Descriptor descriptor = open_regular(path, version);
  if (marks_[number] != 0 && marks_[number] != mark_of(version)) version = fresh_version_of(descriptor.get(), path);
  const std::uint64_t mark = remember(number, path, version);
  if (ColdReads::are_on()) ColdReads::forget(descriptor.get(), {});
  check_sample_bytes(version.size, limits_);
  const std::span<std::byte> bytes = allocate(version.size);
  if (!read_all(descriptor.get(), path, 0, bytes) || !version_of(descriptor.get(), path).has_content_of(version))
    fail_as_changed_or_retry(descriptor.get(), path, version);
  if (cache_ && (mark & kIsSettled) != 0) cache_->put(path, mark, bytes);
  return bytes;
}

}  // namespace dlfeed::io
