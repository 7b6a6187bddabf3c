#include "io/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "io/descriptor.h"

namespace dlfeed::io {
namespace {

/// Inode numbers are left out, because mounts of other machines make them up anew.
struct Version {
  std::uint64_t size = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;

  friend bool operator==(const Version&, const Version&) = default;
};

Descriptor open_regular(const char* path, Version& version) {
  // O_NONBLOCK keeps a named pipe from hanging the call, and means nothing for a regular file.
  Descriptor descriptor(static_cast<int>(TEMP_FAILURE_RETRY(::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))));
  struct stat status {};
  if (!descriptor || fstat(descriptor.get(), &status) != 0) {
    fail<IoError>("Cannot open {}: {}.", path, system_message(errno));
  }
  if (!S_ISREG(status.st_mode)) fail<IoError>("Cannot read {}: it is not a regular file.", path);
  version = {static_cast<std::uint64_t>(status.st_size), status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  return descriptor;
}

void read_all(int descriptor, const char* path, std::uint64_t offset, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t count = pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail<IoError>("Cannot read {} at byte {}: {}.", path, offset, system_message(errno));
    if (count == 0) fail<IoError>("{} ends before byte {}: it has been cut since it was opened.", path, offset);
    into = into.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

std::atomic<std::uint64_t> descriptors_kept = 0;
std::atomic<std::uint64_t> files_opened = 0;

/// The first files get the descriptors. Under shuffling, handing them round would gain nothing.
bool may_keep_descriptor() {
  constexpr rlim_t kMostKept = 256;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (++descriptors_kept <= std::min(limit.rlim_cur / 4, kMostKept)) return true;
  --descriptors_kept;
  return false;
}

}  // namespace

class File::State {
 public:
  explicit State(std::string path) : path_(std::move(path)) {
    Descriptor opened = open_regular(path_.c_str(), version_);
    if (may_keep_descriptor()) {
      kept_ = std::move(opened);
    } else {
      last_used() = {number_, std::move(opened)};
    }
  }
  ~State() {
    if (kept_) --descriptors_kept;
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return version_.size; }

  /// Valid until this thread asks for another file's.
  int descriptor() const {
    if (kept_) return kept_.get();
    LastUsed& last = last_used();
    if (last.file != number_) last = {number_, open_again()};
    return last.descriptor.get();
  }

 private:
  struct LastUsed {
    std::uint64_t file = 0;
    Descriptor descriptor;
  };

  static LastUsed& last_used() {
    thread_local LastUsed last;
    return last;
  }

  Descriptor open_again() const {
    Version now;
    Descriptor opened = open_regular(path_.c_str(), now);
    if (now != version_) fail<IoError>("{} has changed since it was opened. Open the dataset again.", path_);
    return opened;
  }

  std::string path_;
  std::uint64_t number_ = ++files_opened;
  Version version_;
  Descriptor kept_;
};

File::File(const std::filesystem::path& path) : state_(std::make_shared<const State>(path)) {}

const std::string& File::path() const { return state_->path(); }

std::uint64_t File::size() const { return state_->size(); }

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  read_all(state_->descriptor(), path().c_str(), offset, into);
}

Bytes File::read(Extent extent, Scratch& scratch) const {
  const std::span<std::byte> bytes = scratch.allocate(extent.size);
  read(extent.offset, bytes);
  return bytes;
}

std::string File::read_text(Extent extent) const {
  std::string text(extent.size, '\0');
  read(extent.offset, std::as_writable_bytes(std::span(text)));
  return text;
}

Bytes read_sample_file(std::string_view folder, std::string_view name, const Limits& limits, Scratch& scratch) {
  char* const path = scratch.allocate<char>(folder.size() + name.size() + 2).data();
  char* end = path;
  if (!name.starts_with('/')) *(end = std::ranges::copy(folder, path).out)++ = '/';
  *std::ranges::copy(name, end).out = '\0';

  Version version;
  const Descriptor descriptor = open_regular(path, version);
  check_sample_bytes(version.size, limits);
  const std::span<std::byte> bytes = scratch.allocate(version.size);
  read_all(descriptor.get(), path, 0, bytes);
  return bytes;
}

}  // namespace dlfeed::io
