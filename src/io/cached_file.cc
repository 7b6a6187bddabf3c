#include "io/cached_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/read_scope.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kPage = 4096;
constexpr std::uint64_t kMostPages = 512;
using Checksums = std::array<std::uint64_t, kMostPages>;

/// The two ends count too, because some mounts give times in whole seconds, and copies keep them.
std::uint64_t stamp_of(const PosixFile& posix_file) {
  const std::uint64_t size = posix_file.version().size;
  std::vector<std::byte> end(std::min(size, kPage));
  std::uint64_t stamp = checksum(bytes_of(posix_file.path()), posix_file.version().stamp());
  for (const std::uint64_t offset : {std::uint64_t{0}, size - end.size()}) {
    posix_file.read(offset, end);
    stamp = checksum(end, stamp);
  }
  return stamp;
}

Descriptor open_copy(const fs::path& path, int flags = 0) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC | flags, 0600));
  return file ? std::move(file) : Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// What is not there reads as zeros, which fail their check.
void read_or_zero(int descriptor, std::uint64_t offset, std::span<std::byte> into) {
  const ssize_t count = pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset));
  std::ranges::fill(into.subspan(static_cast<std::size_t>(std::max<ssize_t>(count, 0))), std::byte{0});
}

Bytes page_of(Bytes pages, std::uint64_t number) {
  return pages.subspan(number * kPage, std::min(kPage, pages.size() - number * kPage));
}

}  // namespace

std::unique_ptr<CachedFile> CachedFile::open(std::shared_ptr<const Cache> cache, const PosixFile& posix_file) {
  const fs::path folder = cache->path_for("pages of " + posix_file.path());
  if (folder.empty() || !posix_file.version().is_settled()) return nullptr;
  const std::uint64_t stamp = stamp_of(posix_file);
  const fs::path path = folder / fmt::format("{:016x}", stamp);
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && !open_copy(path, O_CREAT)) error.assign(EACCES, std::system_category());
  if (error) {
    cache->give_up(error.value());
    return nullptr;
  }
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path() != path) cache->drop(entry->path());
  }
  return std::make_unique<CachedFile>(std::move(cache), posix_file, path, stamp);
}

CachedFile::CachedFile(std::shared_ptr<const Cache> cache, const PosixFile& posix_file, fs::path path,
                       std::uint64_t stamp)
    : cache_(std::move(cache)),
      posix_file_(posix_file),
      path_(std::move(path)),
      stamp_(stamp),
      start_of_pages_(round_up(divide_up(posix_file.version().size, kPage) * sizeof(std::uint64_t), kPage)),
      descriptor_(open_copy(path_)) {}

int CachedFile::descriptor() const {
  return descriptor_.get([&] { return open_copy(path_); });
}

/// It is never 0.
std::uint64_t CachedFile::checksum_of(std::uint64_t page, Bytes bytes) const {
  // With a seed, XXH3 would first derive a secret, which takes as long as half a page.
  return chain_checksum(stamp_ + page, checksum(bytes)) | 1;
}

bool CachedFile::probably_has(std::uint64_t offset) const {
  std::uint64_t stored = 0;
  read_or_zero(descriptor(), offset / kPage * sizeof(stored), std::as_writable_bytes(std::span(&stored, 1)));
  return stored != 0;
}

void CachedFile::read(std::uint64_t offset, std::span<std::byte> into) const {
  if (!fits(offset, into.size(), posix_file_.version().size)) return posix_file_.read(offset, into);
  thread_local std::vector<std::byte> buffer;
  while (!into.empty()) {
    const std::uint64_t start = offset / kPage * kPage;
    const std::uint64_t end =
        std::min({round_up(offset + into.size(), kPage), start + kMostPages * kPage, posix_file_.version().size});
    buffer.resize(std::max(buffer.size(), end - start));
    read_pages(start / kPage, std::span(buffer).first(end - start));
    const std::size_t count = std::min(into.size(), end - offset);
    copy_bytes(Bytes(buffer).subspan(offset - start, count), into.data());
    into = into.subspan(count);
    offset += count;
  }
}

void CachedFile::read_pages(std::uint64_t first, std::span<std::byte> pages) const {
  const std::uint64_t count = divide_up(pages.size(), kPage);
  Checksums stored;
  read_or_zero(descriptor(), first * sizeof(std::uint64_t), std::as_writable_bytes(std::span(stored).first(count)));
  // Pages at the two ends are often there, having come with a neighbour. One read fetches all between those missing.
  const auto has = [&](std::uint64_t page) {
    return stored[page] != 0 && stored[page] == checksum_of(first + page, page_of(pages, page));
  };
  const auto load = [&](std::uint64_t from, std::uint64_t to) {
    if (from < to)
      read_or_zero(descriptor(), start_of_pages_ + (first + from) * kPage,
                   pages.subspan(from * kPage, std::min(to * kPage, pages.size()) - from * kPage));
  };
  std::uint64_t front = 0;
  std::uint64_t back = count;
  while (front < count && stored[front] != 0) ++front;
  while (back > front && stored[back - 1] != 0) --back;
  load(0, front);
  load(back, count);
  std::uint64_t begin = 0;
  std::uint64_t end = count;
  while (begin < front && has(begin)) ++begin;
  while (end > std::max(begin, front == count ? 0 : back) && has(end - 1)) --end;

  const std::span<std::byte> missing =
      begin == end ? std::span<std::byte>()
                   : pages.subspan(begin * kPage, std::min(end * kPage, pages.size()) - begin * kPage);
  ReadScope::count({pages.size() - missing.size(), missing.size()});
  if (missing.empty()) return;
  posix_file_.read((first + begin) * kPage, missing);
  posix_file_.confirm();
  keep(first + begin, missing);
}

void CachedFile::keep(std::uint64_t first, Bytes pages) const {
  const int file = descriptor();
  const auto place = static_cast<off_t>(first * sizeof(std::uint64_t));
  const bool needs_block_for_checksums = lseek(file, place, SEEK_DATA) != place;
  // Another process has dropped it, for a newer version.
  if (file < 0) return;
  const Cache::Reservation reservation = cache_->reserve(pages.size() + (needs_block_for_checksums ? kPage : 0));
  if (!reservation) return;
  Checksums checksums;
  const std::uint64_t count = divide_up(pages.size(), kPage);
  for (std::uint64_t page = 0; page < count; ++page) checksums[page] = checksum_of(first + page, page_of(pages, page));
  if (cache_->write(file, start_of_pages_ + first * kPage, pages)) {
    cache_->write(file, first * sizeof(std::uint64_t), std::as_bytes(std::span(checksums).first(count)));
  }
}

}  // namespace dlfeed::io
