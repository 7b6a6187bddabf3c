#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::io {
namespace {

Descriptor open_regular(const char* path, std::uint64_t& size) {
  // O_NONBLOCK keeps a named pipe from hanging the call, and means nothing for a regular file.
  Descriptor descriptor(static_cast<int>(TEMP_FAILURE_RETRY(::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))));
  struct stat status {};
  if (!descriptor || fstat(descriptor.get(), &status) != 0) {
    fail<IoError>("Cannot open {}: {}.", path, system_message(errno));
  }
  if (!S_ISREG(status.st_mode)) fail<IoError>("Cannot read {}: it is not a regular file.", path);
  size = static_cast<std::uint64_t>(status.st_size);
  return descriptor;
}

void read_all(const Descriptor& descriptor, const char* path, std::uint64_t offset, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t count = pread(descriptor.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail<IoError>("Cannot read {} at byte {}: {}.", path, offset, system_message(errno));
    if (count == 0) fail<IoError>("{} ends before byte {}: it has been cut since it was opened.", path, offset);
    into = into.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

}  // namespace

File::File(const std::filesystem::path& path) : path_(path) { descriptor_ = open_regular(path_.c_str(), size_); }

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  read_all(descriptor_, path_.c_str(), offset, into);
}

Bytes File::read(Extent extent, Scratch& scratch) const {
  const std::span<std::byte> bytes = scratch.allocate(extent.size);
  read(extent.offset, bytes);
  return bytes;
}

Bytes read_sample_file(const char* path, const Limits& limits, Scratch& scratch) {
  std::uint64_t size = 0;
  const Descriptor descriptor = open_regular(path, size);
  check_sample_bytes(size, limits);
  const std::span<std::byte> bytes = scratch.allocate(size);
  read_all(descriptor, path, 0, bytes);
  return bytes;
}

}  // namespace dlfeed::io
