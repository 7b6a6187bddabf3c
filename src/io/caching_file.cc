#include <fcntl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/caching.h"
#include "io/pooled_descriptor.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kPage = 4096;
constexpr std::uint64_t kMostPages = 512;
using Checksums = std::array<std::uint64_t, kMostPages>;

/// Identifies one version of a file. Where that has a time, its two ends count too, because some stores give times in
/// whole seconds, and copies keep them.
std::uint64_t stamp_of(const RandomAccessFile& file) {
  const std::array<std::uint64_t, 3> version = {file.size(), static_cast<std::uint64_t>(file.info().modified),
                                                file.info().tag};
  std::uint64_t stamp = checksum(bytes_of(file.path()), checksum(std::as_bytes(std::span(version))));
  if (file.info().modified == 0) return stamp;
  const std::uint64_t length = std::min(file.size(), kPage);
  for (const std::uint64_t offset : {std::uint64_t{0}, file.size() - length})
    stamp = checksum(bytes_of(file.read_text({offset, length})), stamp);
  return stamp;
}

Descriptor open_copy(const fs::path& path, int flags = 0) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC | flags, 0600));
  return file ? std::move(file) : Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// Bytes that cannot be read become zeros, which fail their checksum.
void read_or_zero(int descriptor, std::uint64_t offset, std::span<std::byte> into) {
  const ssize_t count = pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset));
  std::ranges::fill(into.subspan(static_cast<std::size_t>(std::max<ssize_t>(count, 0))), std::byte{0});
}

/// The pages from `begin` to `end`. The last page of a file may be short.
std::span<std::byte> slice(std::span<std::byte> pages, std::uint64_t begin, std::uint64_t end) {
  return begin < end ? pages.first(std::min(end * kPage, pages.size())).subspan(begin * kPage) : std::span<std::byte>();
}

/// Reads through a copy of those pages that have been read before. The copy is a sparse file: a checksum for each page,
/// and then the pages. Each page has a fixed offset, so it is stored once, however many processes read it.
class CachingFile final : public RandomAccessFile {
 public:
  CachingFile(FilePtr source, std::shared_ptr<const Cache> cache, const StorageTraits& traits, fs::path copy,
              std::uint64_t stamp)
      : RandomAccessFile(source->path(), source->info(), traits),
        source_(std::move(source)),
        cache_(std::move(cache)),
        copy_(std::move(copy)),
        stamp_(stamp),
        start_of_pages_(round_up(divide_up(size(), kPage) * sizeof(std::uint64_t), kPage)),
        descriptor_(open_copy(copy_)) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    std::vector<std::byte> buffer = std::move(spare_buffer_);
    while (!into.empty()) {
      const std::uint64_t start = offset / kPage * kPage;
      const std::uint64_t end = std::min({round_up(offset + into.size(), kPage), start + kMostPages * kPage, size()});
      buffer.resize(std::max(buffer.size(), end - start));
      read_pages(start / kPage, std::span(buffer).first(end - start), io);
      const std::size_t count = std::min(into.size(), end - offset);
      copy_bytes(Bytes(buffer).subspan(offset - start, count), into.data());
      into = into.subspan(count);
      offset += count;
    }
    spare_buffer_ = std::move(buffer);
  }

  void prefetch(Extent extent) const override {
    std::uint64_t stored = 0;
    read_or_zero(descriptor(), extent.offset / kPage * sizeof(stored), std::as_writable_bytes(std::span(&stored, 1)));
    if (stored == 0)
      source_->prefetch({extent.offset / kPage * kPage, round_up(extent.offset % kPage + extent.size, kPage)});
  }

  // Unless all of its pages are stored, all are fetched.
  PendingReadPtr start_read(std::uint64_t offset, std::span<std::byte> into,
                            const ReadCallback& on_ready) const override {
    if (!traits().is_remote) return nullptr;
    const std::uint64_t first = offset / kPage;
    std::vector<std::uint64_t> stored(divide_up(offset + into.size(), kPage) - first);
    read_or_zero(descriptor(), first * sizeof(std::uint64_t), std::as_writable_bytes(std::span(stored)));
    if (std::ranges::count(stored, 0) == 0) return nullptr;
    auto read = std::make_unique<StoringRead>(*this, offset, into);
    return read->start(on_ready) ? std::move(read) : nullptr;
  }

 private:
  /// A read of whole pages from the source, which stores them when it is finished.
  class StoringRead final : public PendingRead {
   public:
    StoringRead(const CachingFile& file, std::uint64_t offset, std::span<std::byte> into)
        : file_(file),
          offset_(offset),
          into_(into),
          pages_(std::min(round_up(offset + into.size(), kPage), file.size()) - offset / kPage * kPage) {}

    bool start(const ReadCallback& on_ready) {
      pending_ = file_.source_->start_read(offset_ / kPage * kPage, pages_, on_ready);
      return pending_ != nullptr;
    }

    FileSystem::Content finish(const IoContext& io) override {
      const std::uint64_t version = pending_->finish(io).version;
      count_cached(io, {.missed_bytes = pages_.size()});
      for (std::uint64_t page = 0; page * kPage < pages_.size(); page += kMostPages)
        file_.store_pages(offset_ / kPage + page, slice(pages_, page, page + kMostPages));
      copy_bytes(Bytes(pages_).subspan(offset_ % kPage, into_.size()), into_.data());
      return {into_, version};
    }

   private:
    const CachingFile& file_;
    std::uint64_t offset_;
    std::span<std::byte> into_;
    std::vector<std::byte> pages_;
    PendingReadPtr pending_;
  };

  int descriptor() const {
    return descriptor_.get([&] { return open_copy(copy_); });
  }

  /// It is never 0, which marks a page that is not stored.
  std::uint64_t checksum_of(std::uint64_t page, Bytes bytes) const {
    // With a seed, XXH3 would first derive a secret, which takes as long as half a page.
    return chain_checksum(stamp_ + page, checksum(bytes)) | 1;
  }

  // Pages at the two ends are often stored, having come with a neighbour. One read of the source fetches all pages from
  // the first missing one to the last.
  void read_pages(std::uint64_t first, std::span<std::byte> pages, const IoContext& io) const {
    const std::uint64_t count = divide_up(pages.size(), kPage);
    Checksums stored;
    read_or_zero(descriptor(), first * sizeof(std::uint64_t), std::as_writable_bytes(std::span(stored).first(count)));
    const auto is_valid = [&](std::uint64_t page) {
      return stored[page] != 0 && stored[page] == checksum_of(first + page, slice(pages, page, page + 1));
    };
    const auto load = [&](std::uint64_t from, std::uint64_t to) {
      if (from < to) read_or_zero(descriptor(), start_of_pages_ + (first + from) * kPage, slice(pages, from, to));
    };
    std::uint64_t front = 0;
    std::uint64_t back = count;
    while (front < count && stored[front] != 0) ++front;
    while (back > front && stored[back - 1] != 0) --back;
    load(0, front);
    load(back, count);
    std::uint64_t begin = 0;
    std::uint64_t end = count;
    while (begin < front && is_valid(begin)) ++begin;
    while (end > std::max(begin, front == count ? 0 : back) && is_valid(end - 1)) --end;

    const std::span<std::byte> missing = slice(pages, begin, end);
    count_cached(io, {pages.size() - missing.size(), missing.size()});
    if (missing.empty()) return;
    source_->read_at((first + begin) * kPage, missing, io);
    source_->check_unchanged(io);
    store_pages(first + begin, missing);
  }

  void store_pages(std::uint64_t first, std::span<std::byte> pages) const {
    const int file = descriptor();
    // Another process has dropped the copy, for a newer version.
    if (file < 0) return;
    const auto place = static_cast<off_t>(first * sizeof(std::uint64_t));
    const bool needs_block_for_checksums = lseek(file, place, SEEK_DATA) != place;
    const CacheSpace::Reservation reservation =
        cache_->space().reserve(pages.size() + (needs_block_for_checksums ? kPage : 0));
    if (!reservation) return;
    Checksums checksums;
    const std::uint64_t count = divide_up(pages.size(), kPage);
    for (std::uint64_t page = 0; page < count; ++page)
      checksums[page] = checksum_of(first + page, slice(pages, page, page + 1));
    if (cache_->space().write(file, start_of_pages_ + first * kPage, pages))
      cache_->space().write(file, first * sizeof(std::uint64_t), std::as_bytes(std::span(checksums).first(count)));
  }

  /// A read takes the buffer while it uses it, because the source may be a CachingFile too.
  static inline thread_local std::vector<std::byte> spare_buffer_;

  FilePtr source_;
  std::shared_ptr<const Cache> cache_;
  fs::path copy_;
  std::uint64_t stamp_;
  std::uint64_t start_of_pages_;
  PooledDescriptor descriptor_;
};

}  // namespace

FilePtr caching_file(FilePtr source, std::shared_ptr<const Cache> cache, const StorageTraits& traits) {
  const fs::path folder = cache->path_for("pages of " + source->path());
  if (folder.empty() || source->info().tag == 0) return source;
  const std::uint64_t stamp = stamp_of(*source);
  const fs::path copy = folder / fmt::format("{:016x}", stamp);
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && !open_copy(copy, O_CREAT)) error.assign(EACCES, std::system_category());
  if (error) {
    cache->space().give_up(error.value());
    return source;
  }
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path() != copy) cache->space().drop(entry->path());
  }
  return std::make_shared<CachingFile>(std::move(source), std::move(cache), traits, copy, stamp);
}

}  // namespace dlfeed::io
