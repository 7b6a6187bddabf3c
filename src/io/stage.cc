#include "io/stage.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "core/fail.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUniquePart = "XXXXXX";

/// Empty if someone else holds the lock, or the file system has none.
Descriptor lock_folder(const fs::path& folder) {
  Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return descriptor && flock(descriptor.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(descriptor) : Descriptor();
}

void remove_abandoned(const fs::path& parent, const std::string& prefix) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix) || name.size() != prefix.size() + kUniquePart.size()) continue;
    if (const Descriptor lock = lock_folder(entry.path())) fs::remove_all(entry.path(), ignored);
  }
}

void flush(const fs::path& path) {
  const Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL: this file system cannot flush folders.
  if (!descriptor || (fsync(descriptor.get()) != 0 && errno != EINVAL)) {
    fail<IoError>("Cannot write {}: {}.", path.string(), system_message(errno));
  }
}

std::uint64_t flush_all(const fs::path& path) {
  std::uint64_t bytes = 0;
  if (fs::is_directory(path)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) bytes += flush_all(entry.path());
  } else {
    bytes = fs::file_size(path);
  }
  flush(path);
  return bytes;
}

[[noreturn]] void fail_to_move(const fs::path& to, int code) {
  fail<IoError>("Cannot move the finished dataset to {}: {}.", to.string(), system_message(code));
}

}  // namespace

Stage::Stage(fs::path destination) : destination_(std::move(destination)), maker_(getpid()) {
  const fs::path parent = destination_.parent_path();
  const std::string prefix = fmt::format(".{}.partial-", destination_.filename().string());
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) fail<IoError>("Cannot make the folder {}: {}.", parent.string(), error.message());
  remove_abandoned(parent, prefix);

  std::string name = (parent / prefix).concat(kUniquePart);
  if (mkdtemp(name.data()) == nullptr) fail<IoError>("Cannot write in {}: {}.", parent.string(), system_message(errno));
  folder_ = name;
  lock_ = lock_folder(folder_);
}

Stage::~Stage() {
  std::error_code ignored;
  if (getpid() == maker_) fs::remove_all(folder_, ignored);
}

std::uint64_t Stage::publish(bool overwrite) {
  const std::uint64_t bytes = flush_all(draft());
  const bool exists = fs::exists(fs::symlink_status(destination_));
  if (exists && !overwrite) fail_to_move(destination_, EEXIST);
  // An exchange leaves the old content in the stage, to go with it.
  const unsigned how = exists ? RENAME_EXCHANGE : RENAME_NOREPLACE;
  if (renameat2(AT_FDCWD, draft().c_str(), AT_FDCWD, destination_.c_str(), how) != 0) {
    if (errno != EINVAL && errno != ENOSYS) fail_to_move(destination_, errno);
    move_in_two_steps(exists);
  }
  flush(destination_.parent_path());
  return bytes;
}

// Network file systems cannot exchange. The old content waits under a visible name, which no later stage removes.
void Stage::move_in_two_steps(bool replace) {
  const std::string unique = folder_.string().substr(folder_.string().size() - kUniquePart.size());
  const fs::path old = fs::path(destination_).concat(".old-" + unique);
  if (replace && std::rename(destination_.c_str(), old.c_str()) != 0) fail_to_move(destination_, errno);
  std::error_code ignored;
  if (std::rename(draft().c_str(), destination_.c_str()) != 0) {
    const int code = errno;
    if (replace) fs::rename(old, destination_, ignored);
    fail_to_move(destination_, code);
  }
  if (replace) fs::remove_all(old, ignored);
}

}  // namespace dlfeed::io
