#include <fcntl.h>
#include <sys/vfs.h>

#include <thread>

#include "core/handle.h"
#include "io/files.h"
#include "io/pooled_descriptor.h"
#include "io/posix.h"
#include "io/spare_descriptors.h"

namespace dlfeed::io {
namespace {

/// The most that the kernel asks of the storage at once, on most mounts.
constexpr std::uint64_t kRequestBytes = std::uint64_t{128} << 10;

void read_only_what_is_asked(int descriptor) {
  // The first doubles the size of a request, and the second leaves that as it is.
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
}

void will_need(int descriptor, Extent extent) {
  for (std::uint64_t at = extent.offset; at < extent.end(); at += kRequestBytes) {
    posix_fadvise(descriptor, static_cast<off_t>(at), static_cast<off_t>(std::min(extent.end() - at, kRequestBytes)),
                  POSIX_FADV_WILLNEED);
  }
}

void count_down(std::atomic<int>* count) { --*count; }

/// A file that is read with `pread`, and opened again for a retry. It takes no lock, which a forked child could find
/// held for ever.
class PosixFile final : public RandomAccessFile {
 public:
  PosixFile(const std::string& path, const FileInfo& info, const StorageTraits& traits, Descriptor opened)
      : RandomAccessFile(path, info, traits), descriptor_(std::move(opened)) {
    struct statfs system {};
    constexpr long kFuseMagic = 0x65735546;  // The headers of Linux have it only from 5.17 on.
    is_on_fuse_ = fstatfs(descriptor(), &system) == 0 && system.f_type == kFuseMagic;
    if (is_on_fuse_ && descriptor_.is_kept()) spares_ = std::make_unique<SpareDescriptors>();
  }

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    if (io.is_planned) disable_kernel_read_ahead();
    // Pages that were written, or read by the kernel's guess, may be joined into pieces too large to drop one by one.
    if (io.is_cold) drop_pages(descriptor(), has_dropped_all_.exchange(true) ? Extent{offset, into.size()} : Extent());
    if (is_on_fuse_) return read_from_fuse(offset, into, io);
    const int file = descriptor(io.is_retry);
    announce(file, {offset, into.size()});
    // A descriptor that is not kept may be closed by the time of `check_unchanged`.
    if (!read_all(file, path(), offset, into) || (!descriptor_.is_kept() && has_changed(file)))
      fail_as_changed_or_retry(file, path(), info());
  }

  void check_unchanged(const IoContext& io) const override {
    if (is_on_fuse_ || !descriptor_.is_kept()) return;
    if (const int file = descriptor(io.is_retry); has_changed(file)) fail_as_changed_or_retry(file, path(), info());
  }

  void prefetch(Extent extent) const override try {
    will_need(descriptor(), {extent.offset, std::min(extent.size, size() - std::min(extent.offset, size()))});
  } catch (const IoError&) {
    // The read will report it.
  }

 private:
  /// A write sets the file's time before it changes a byte.
  bool has_changed(int file) const { return !has_same_content(info_of(file, path()), info()); }

  /// Without a hint, the kernel would wait for each request of a large read before it made the next.
  void announce(int file, Extent read) const {
    if (!has_kernel_read_ahead_ && read.size > 2 * kRequestBytes) will_need(file, read);
  }

  Descriptor open_again() const {
    FileInfo now;
    Descriptor opened = open_regular(path(), now);
    if (!has_same_content(now, info())) fail_as_changed_or_retry(opened.get(), path(), info());
    if (!has_kernel_read_ahead_) read_only_what_is_asked(opened.get());
    return opened;
  }

  /// None where that fails. The shared descriptor may still hold a file that has been replaced.
  Descriptor open_spare() const try { return open_again(); } catch (const IoError&) {
    return Descriptor();
  }

  int descriptor(bool reopens = false) const {
    if (reopens) descriptor_.replace(open_again());
    return descriptor_.get([this] { return open_again(); });
  }

  // When its connection breaks, sshfs gives what it has of each read. The kernel takes that for the end of the file,
  // and keeps zeros for the rest, which it may deliver with no error. So any failure, or sight of another size, casts
  // doubt on all reads that are under way, and on the pages in memory.
  void read_from_fuse(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const {
    const std::uint64_t failures = failures_;
    if (failures_handled_ != failures) {
      drop_pages(descriptor(/*reopens=*/true), {});
      if (spares_) spares_->clear();
      failures_handled_ = failures;
    }
    const bool is_shared_busy = fuse_readers_++ != 0;
    const Handle<std::atomic<int>, count_down> reading(&fuse_readers_);
    std::optional<SpareDescriptors::Loan> own;
    if (is_shared_busy && io.is_planned && spares_) own.emplace(*spares_, [this] { return open_spare(); });
    const int file = own && own->descriptor() ? own->descriptor().get() : descriptor();
    announce(file, {offset, into.size()});
    try {
      if (!read_all(file, path(), offset, into) || has_changed(file)) ++failures_;
    } catch (const StorageError&) {
      ++failures_;
      throw;
    }
    if (failures_ != failures) fail_as_changed_or_retry(file, path(), info());
    if (own) own->give_back();
  }

  /// The first caller does it, and the others wait for that.
  void disable_kernel_read_ahead() const {
    constexpr int kMostWaits = 200;
    if (!has_kernel_read_ahead_ || !has_kernel_read_ahead_.exchange(false)) {
      for (int waits = 0; !is_read_ahead_disabled_ && waits < kMostWaits; ++waits)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else {
      try {
        read_only_what_is_asked(descriptor());
        // An open file remembers its last guess. Under load, FUSE then takes reads of up to that size for guesses,
        // drops them, and fetches their pages one by one.
        descriptor(/*reopens=*/true);
      } catch (const IoError&) {
        // The old descriptor will do.
      }
    }
    if (!is_read_ahead_disabled_) is_read_ahead_disabled_ = true;
  }

  PooledDescriptor descriptor_;
  bool is_on_fuse_ = false;
  /// Null off FUSE, and where each thread has a descriptor of its own anyway.
  std::unique_ptr<SpareDescriptors> spares_;
  mutable std::atomic<int> fuse_readers_ = 0;
  mutable std::atomic<bool> has_kernel_read_ahead_ = true;
  mutable std::atomic<bool> is_read_ahead_disabled_ = false;
  mutable std::atomic<bool> has_dropped_all_ = false;
  mutable std::atomic<std::uint64_t> failures_ = 0;
  mutable std::atomic<std::uint64_t> failures_handled_ = 0;
};

class LocalFileSystem final : public FileSystem {
 public:
  LocalFileSystem() : FileSystem({.is_local = true}) {}

  FilePtr open(const std::string& path) const override {
    FileInfo info;
    Descriptor opened = open_regular(path, info);
    return std::make_shared<PosixFile>(path, info, traits(), std::move(opened));
  }

  FileInfo stat(const std::string& path) const override { return info_of(path); }

  void list(const std::string& folder, const VisitEntry& visit) const override {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code link_error;
      const FileType type = entry->is_regular_file(link_error) ? FileType::kFile
                            : entry->is_directory(link_error)  ? FileType::kFolder
                            : link_error                       ? FileType::kBrokenLink
                                                               : FileType::kOther;
      const std::string_view path = entry->path().native();
      if (!visit(path.substr(path.rfind('/') + 1), type)) return;
    }
    if (error) throw StorageError("Cannot list " + folder, error.value());
  }

  // A PosixFile would take two more system calls, and a place in the pool of descriptors.
  Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                     const IoContext& io) const override {
    FileInfo info;
    const Descriptor file = open_regular(path, info);
    if (known_version != 0 && known_version != info.version()) info = info_of(file.get(), path, /*is_fresh=*/true);
    if (io.is_cold) drop_pages(file.get(), {});
    const std::span<std::byte> bytes = allocate(info.size);
    if (!read_all(file.get(), path, 0, bytes) || !has_same_content(info_of(file.get(), path), info))
      fail_as_changed_or_retry(file.get(), path, info);
    return {bytes, info.version()};
  }
};

}  // namespace
}  // namespace dlfeed::io

dlfeed::FileSystemPtr dlfeed::local_file_system() { return std::make_shared<io::LocalFileSystem>(); }
