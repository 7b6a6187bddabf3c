#include "io/posix.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <ctime>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/files.h"

namespace dlfeed::io {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;
// Asking for the time of access too would cost a round trip after each read.
constexpr unsigned kWanted = STATX_TYPE | STATX_SIZE | STATX_MTIME | STATX_CTIME | STATX_INO;

[[noreturn]] void fail_in_call(std::string_view action, const std::string& path) {
  const int code = errno;
  throw StorageError(fmt::format("Cannot {} {}", action, path), code);
}

std::uint64_t nanoseconds(const statx_timestamp& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * kSecond + time.tv_nsec;
}

FileInfo info_in(const struct statx& status) {
  // Where times are whole seconds, a file that has just been written can be written again with no sign of it.
  const bool is_settled = status.stx_ctime.tv_nsec != 0 || std::abs(std::time(nullptr) - status.stx_ctime.tv_sec) > 2;
  return {.type = S_ISREG(status.stx_mode)   ? FileType::kFile
                  : S_ISDIR(status.stx_mode) ? FileType::kFolder
                                             : FileType::kOther,
          .size = status.stx_size,
          .modified = static_cast<std::int64_t>(nanoseconds(status.stx_mtime)),
          .tag = is_settled ? nanoseconds(status.stx_ctime) | std::uint64_t{1} << 63 : 0,
          .id = chain_checksum(std::uint64_t{status.stx_dev_major} << 32 | status.stx_dev_minor, status.stx_ino)};
}

}  // namespace

FileInfo info_of(const std::string& path) {
  struct statx status {};
  if (TEMP_FAILURE_RETRY(statx(AT_FDCWD, path.c_str(), 0, kWanted, &status)) == 0) return info_in(status);
  // Some file systems call a name that they could not hold invalid.
  if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG && errno != EINVAL && errno != EILSEQ)
    fail_in_call("look for", path);
  const bool is_link = statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) == 0;
  return {.type = is_link ? FileType::kBrokenLink : FileType::kMissing};
}

FileInfo info_of(int descriptor, const std::string& path, bool is_fresh) {
  struct statx status {};
  const int flags = AT_EMPTY_PATH | (is_fresh ? AT_STATX_FORCE_SYNC : 0);
  if (TEMP_FAILURE_RETRY(statx(descriptor, "", flags, kWanted, &status)) != 0) fail_in_call("open", path);
  return info_in(status);
}

void fail_as_changed_or_retry(int descriptor, const std::string& path, const FileInfo& before) {
  const FileInfo now = info_of(descriptor, path, /*is_fresh=*/true);
  if (now.size < before.size)
    fail_io(ESTALE, "{} has been truncated since it was opened, from {} bytes to {}.", path, before.size, now.size);
  if (!has_same_content(now, before)) fail_on_change(path);
  throw StorageError("Cannot read " + path, EIO);
}

Descriptor open_regular(const std::string& path, FileInfo& info) {
  // O_NONBLOCK keeps a named pipe from hanging the call, and means nothing for a regular file.
  Descriptor descriptor(static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))));
  if (!descriptor) fail_in_call("open", path);
  info = info_of(descriptor.get(), path);
  if (info.type != FileType::kFile)
    fail_io(info.type == FileType::kFolder ? EISDIR : EINVAL, "Cannot read {}: it is not a regular file.", path);
  return descriptor;
}

bool read_all(int descriptor, const std::string& path, std::uint64_t offset, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset)));
    const int code = errno;
    if (count < 0) throw StorageError(fmt::format("Cannot read {} at byte {}", path, offset), code);
    if (count == 0) return false;
    into = into.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
  return true;
}

void drop_pages(int descriptor, Extent extent) {
  // The kernel drops only whole pages.
  constexpr std::uint64_t kKernelPage = 4096;
  const std::uint64_t start = extent.offset / kKernelPage * kKernelPage;
  posix_fadvise(descriptor, static_cast<off_t>(start), static_cast<off_t>(round_up(extent.end(), kKernelPage) - start),
                POSIX_FADV_DONTNEED);
}

}  // namespace dlfeed::io
