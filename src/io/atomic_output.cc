#include "io/atomic_output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "core/fail.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInfix = ".partial-";
constexpr std::string_view kUniquePart = "XXXXXX";
/// A hidden folder that holds this has a finished dataset in it, or files of the user's, and is never removed as
/// abandoned.
constexpr std::string_view kProtection = "keep";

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
    const Descriptor lock = lock_folder(entry.path());
    if (lock && !fs::exists(entry.path() / kProtection, ignored)) fs::remove_all(entry.path(), ignored);
  }
}

void flush(const fs::path& path) {
  const Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL: this file system cannot flush folders.
  if (!descriptor || (fsync(descriptor.get()) != 0 && errno != EINVAL)) {
    fail_to("write", path.native(), errno);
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
  fail_to("move the finished dataset to", to.native(), code);
}

}  // namespace

AtomicOutput::AtomicOutput(fs::path destination) : destination_(std::move(destination)), maker_(getpid()) {
  const fs::path parent = destination_.parent_path();
  const std::string prefix = fmt::format(".{}{}", destination_.filename().string(), kInfix);
  std::error_code error;
  for (fs::path folder = parent; fs::symlink_status(folder, error).type() == fs::file_type::not_found;
       folder = folder.parent_path())
    parents_made_.push_back(folder);
  fs::create_directories(parent, error);
  if (error) fail_to("make the folder", parent.native(), error.value());
  remove_abandoned(parent, prefix);

  std::string name = (parent / prefix).concat(kUniquePart);
  if (mkdtemp(name.data()) == nullptr) fail_to("write in", parent.native(), errno);
  folder_ = name;
  lock_ = lock_folder(folder_);
}

AtomicOutput::~AtomicOutput() {
  if (getpid() != maker_ || is_protected_) return;
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  // Only an empty folder goes.
  for (const fs::path& folder : parents_made_) rmdir(folder.c_str());
}

std::uint64_t AtomicOutput::publish(bool overwrite, const FilesToKeep& files_to_keep) {
  const std::uint64_t bytes = flush_all(temporary_path());
  constexpr std::string_view kKept = "{} The finished dataset is kept at {} until you move or remove it.";
  std::vector<fs::path> kept;
  fs::path old;
  protect(true);
  try {
    std::error_code ignored;
    const bool exists = fs::exists(fs::symlink_status(destination_, ignored));
    if (exists && !overwrite) fail_to_move(destination_, EEXIST);
    kept = files_to_keep(destination_);
    old = move_into_place(exists);
  } catch (const IoError& error) {
    fail_io(error.code(), kKept, error.what(), keep_finished().string());
  } catch (const std::exception& error) {
    fail(kKept, error.what(), keep_finished().string());
  }
  for (const fs::path& name : kept) {
    if (std::rename((old / name).c_str(), (destination_ / name).c_str()) == 0) continue;
    const int code = errno;
    fail_io(code, "{} is written, but your own files in it are still in {}: {}.", destination_.string(), old.string(),
            system_message(code));
  }
  protect(false);
  std::error_code ignored;
  if (!old.empty()) fs::remove_all(old, ignored);
  flush(destination_.parent_path());
  return bytes;
}

/// Returns where the old content is now, if it `replaces` any.
fs::path AtomicOutput::move_into_place(bool replaces) {
  if (renameat2(AT_FDCWD, temporary_path().c_str(), AT_FDCWD, destination_.c_str(),
                replaces ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0)
    return replaces ? temporary_path() : fs::path();
  if (errno != EINVAL && errno != ENOSYS) fail_to_move(destination_, errno);

  // Network file systems cannot exchange.
  fs::path old = replaces ? visible_name("old") : fs::path();
  if (replaces && std::rename(destination_.c_str(), old.c_str()) != 0) fail_to_move(destination_, errno);
  if (std::rename(temporary_path().c_str(), destination_.c_str()) == 0) return old;
  const int code = errno;
  if (replaces && std::rename(old.c_str(), destination_.c_str()) != 0) {
    fail_io(code, "Cannot move the finished dataset to {}: {}. The old one is now at {}.", destination_.string(),
            system_message(code), old.string());
  }
  fail_to_move(destination_, code);
}

/// Moves the finished output to a visible name, and returns that.
fs::path AtomicOutput::keep_finished() {
  fs::path visible = visible_name("finished");
  if (std::rename(temporary_path().c_str(), visible.c_str()) != 0) return temporary_path();
  protect(false);
  return visible;
}

/// Beside the destination, where no later AtomicOutput removes it, and no glob for datasets finds it.
fs::path AtomicOutput::visible_name(std::string_view kind) const {
  const std::string_view unique =
      std::string_view(folder_.native()).substr(folder_.native().size() - kUniquePart.size());
  return fmt::format("{}.{}-{}", destination_.native(), kind, unique);
}

void AtomicOutput::protect(bool is_protected) {
  is_protected_ = is_protected;
  std::error_code ignored;
  is_protected ? fs::create_directory(folder_ / kProtection, ignored) : fs::remove(folder_ / kProtection, ignored);
}

bool is_atomic_output_name(std::string_view name) {
  return name.starts_with('.') && name.size() > kUniquePart.size() &&
         name.substr(0, name.size() - kUniquePart.size()).ends_with(kInfix);
}

}  // namespace dlfeed::io
