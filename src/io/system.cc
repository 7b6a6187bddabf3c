#include "io/system.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <ctime>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/retry.h"

namespace dlfeed::io {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;

[[noreturn]] void fail_to_open(const char* path) {
  const int code = errno;
  throw SystemError(fmt::format("Cannot open {}", path), code);
}

/// Asking for the time of access too would cost a round trip after each read.
struct statx status_of(int descriptor, const char* name, const char* path, int flags = 0) {
  struct statx status {};
  const unsigned wanted = STATX_TYPE | STATX_SIZE | STATX_MTIME | STATX_CTIME;
  if (TEMP_FAILURE_RETRY(statx(descriptor, name, AT_EMPTY_PATH | flags, wanted, &status)) != 0) fail_to_open(path);
  return status;
}

Version version_in(const struct statx& status) {
  const auto nanoseconds = [](const statx_timestamp& time) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * kSecond + time.tv_nsec);
  };
  return {status.stx_size, nanoseconds(status.stx_mtime), nanoseconds(status.stx_ctime)};
}

}  // namespace

bool Version::is_settled() const {
  return changed % kSecond != 0 || std::abs(std::time(nullptr) - changed / kSecond) > 2;
}

std::uint64_t Version::stamp() const { return checksum(std::as_bytes(std::span(this, 1))); }

Version version_of(const char* path) { return version_in(status_of(AT_FDCWD, path, path)); }

Version version_of(int descriptor, const char* path) { return version_in(status_of(descriptor, "", path)); }

Version fresh_version_of(int descriptor, const char* path) {
  return version_in(status_of(descriptor, "", path, AT_STATX_FORCE_SYNC));
}

void fail_as_changed_or_retry(int descriptor, const char* path, const Version& before) {
  const Version now = fresh_version_of(descriptor, path);
  if (now.size < before.size)
    fail_io(ESTALE, "{} has been cut since it was opened, from {} bytes to {}.", path, before.size, now.size);
  if (!now.has_content_of(before)) fail_on_change(path);
  throw SystemError(fmt::format("Cannot read {}", path), EIO);
}

Descriptor open_regular(const char* path, Version& version) {
  // O_NONBLOCK keeps a named pipe from hanging the call, and means nothing for a regular file.
  Descriptor descriptor(static_cast<int>(TEMP_FAILURE_RETRY(::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))));
  if (!descriptor) fail_to_open(path);
  const struct statx status = status_of(descriptor.get(), "", path);
  if (!S_ISREG(status.stx_mode))
    fail_io(S_ISDIR(status.stx_mode) ? EISDIR : EINVAL, "Cannot read {}: it is not a regular file.", path);
  version = version_in(status);
  return descriptor;
}

bool read_all(int descriptor, const char* path, std::uint64_t offset, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset)));
    const int code = errno;
    if (count < 0) throw SystemError(fmt::format("Cannot read {} at byte {}", path, offset), code);
    if (count == 0) return false;
    into = into.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
  return true;
}

void fail_on_change(const char* path) {
  fail_io(ESTALE, "{} has changed since it was opened. Open the dataset again.", path);
}

}  // namespace dlfeed::io
