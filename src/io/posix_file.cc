#include "io/posix_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <thread>

#include "core/fail.h"
#include "io/cold_reads.h"
#include "io/retry.h"

namespace dlfeed::io {
namespace {

/// The most that the kernel asks of the storage at once, on most mounts.
constexpr std::uint64_t kRequestBytes = std::uint64_t{128} << 10;

void read_only_what_is_asked(int descriptor) {
  // The first doubles the size of a request, and the second leaves that as it is.
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
}

}  // namespace

PosixFile::PosixFile(std::string path)
    : path_(std::move(path)),
      descriptor_(with_retries([&](bool /*is_retry*/) { return open_regular(path_.c_str(), version_); })) {
  struct statfs system {};
  is_on_fuse_ = fstatfs(descriptor(false), &system) == 0 && system.f_type == FUSE_SUPER_MAGIC;
}

int PosixFile::descriptor(bool is_retry) const {
  const auto open_again = [&] {
    Version now;
    Descriptor opened = open_regular(path_.c_str(), now);
    if (!now.has_content_of(version_)) fail_as_changed_or_retry(opened.get(), path_.c_str(), version_);
    if (!has_kernel_read_ahead_) read_only_what_is_asked(opened.get());
    return opened;
  };
  if (is_retry) descriptor_.replace(open_again());
  return descriptor_.get(open_again);
}

void PosixFile::read(std::uint64_t offset, std::span<std::byte> into) const {
  if (!fits(offset, into.size(), version_.size)) fail<IoError>("{} ends before byte {}.", path_, offset + into.size());
  if (ColdReads::are_on()) {
    // Pages that were written, or read with guesses, may be joined into pieces too large to drop one by one.
    ColdReads::forget(descriptor(false), has_been_forgotten_.exchange(true) ? Extent{offset, into.size()} : Extent());
  }
  // The kernel would wait for each request before it made the next.
  if (!has_kernel_read_ahead_ && into.size() > 2 * kRequestBytes) prefetch({offset, into.size()});
  with_retries([&](bool is_retry) {
    if (is_on_fuse_) return read_from_fuse(offset, into);
    const int file = descriptor(is_retry);
    if (!read_all(file, path_.c_str(), offset, into)) fail_as_changed_or_retry(file, path_.c_str(), version_);
  });
}

// When its connection breaks, sshfs gives what it has of each read. The kernel takes that for the end of the file, and
// keeps zeros for the rest, which it may deliver with no error. So any fault, or sight of another size, casts doubt on
// all reads that are under way, and on the pages in memory.
void PosixFile::read_from_fuse(std::uint64_t offset, std::span<std::byte> into) const {
  const std::uint64_t faults = faults_;
  if (faults_mended_ != faults) {
    posix_fadvise(descriptor(/*is_retry=*/true), 0, 0, POSIX_FADV_DONTNEED);
    faults_mended_ = faults;
  }
  const int file = descriptor(false);
  bool is_sound = false;
  try {
    is_sound = read_all(file, path_.c_str(), offset, into) && version_of(file, path_.c_str()).has_content_of(version_);
  } catch (const SystemError&) {
    ++faults_;
    throw;
  }
  if (!is_sound) ++faults_;
  if (faults_ != faults) fail_as_changed_or_retry(file, path_.c_str(), version_);
}

void PosixFile::confirm() const {
  if (is_on_fuse_) return;
  // A write sets the time before it changes a byte.
  with_retries([&](bool is_retry) {
    const int file = descriptor(is_retry);
    if (!version_of(file, path_.c_str()).has_content_of(version_))
      fail_as_changed_or_retry(file, path_.c_str(), version_);
  });
}

void PosixFile::prefetch(Extent extent) const try {
  const std::uint64_t end = extent.offset + std::min(extent.size, version_.size - extent.offset);
  for (std::uint64_t at = extent.offset; at < end; at += kRequestBytes) {
    posix_fadvise(descriptor(false), static_cast<off_t>(at), static_cast<off_t>(std::min(end - at, kRequestBytes)),
                  POSIX_FADV_WILLNEED);
  }
} catch (const IoError&) {
  // The read will meet it again.
}

void PosixFile::disable_kernel_read_ahead() const {
  // This takes no lock, which a forked child could find held for ever.
  constexpr int kMostWaits = 200;
  if (!has_kernel_read_ahead_ || !has_kernel_read_ahead_.exchange(false)) {
    for (int waits = 0; !is_read_ahead_disabled_ && waits < kMostWaits; ++waits)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } else {
    try {
      read_only_what_is_asked(descriptor(false));
      // An open file remembers its last guess. Under load, FUSE then takes reads of up to that size for guesses, drops
      // them, and fetches their pages one by one.
      descriptor(/*is_retry=*/true);
    } catch (const IoError&) {
      // The old descriptor will do.
    }
  }
  if (!is_read_ahead_disabled_) is_read_ahead_disabled_ = true;
}

}  // namespace dlfeed::io
