// The C library's headers would replace these functions with checked ones.
#undef _FORTIFY_SOURCE

#include "tests/support/faults.h"

#include <dlfcn.h>
#include <linux/fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdarg>
#include <string>
#include <thread>

Faults faults;

namespace {

using namespace std::chrono;

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool is_affected(std::string_view path) { return faults.is_on != 0 && path.starts_with(faults.prefix.data()); }

bool is_affected(int descriptor) {
  if (faults.is_on == 0) return false;
  std::array<char, 1024> path{};
  return readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path.data(), path.size() - 1) > 0 &&
         is_affected(path.data());
}

ssize_t fail_with(std::int64_t code) {
  errno = static_cast<int>(code);
  return -1;
}

void wait_as_the_mount_does(std::size_t bytes) {
  static Faults::Number link_free_at = 0;
  const std::int64_t in_flight = ++faults.in_flight;
  if (in_flight > faults.most_in_flight) faults.most_in_flight = in_flight;
  if (const std::int64_t rate = faults.bytes_a_second; rate != 0) {
    const std::int64_t now = nanoseconds(steady_clock::now().time_since_epoch()).count();
    const std::int64_t length = static_cast<std::int64_t>(bytes) * 1'000'000'000 / rate;
    std::int64_t start = link_free_at;
    while (!link_free_at.compare_exchange_weak(start, std::max(start, now) + length)) {
    }
    std::this_thread::sleep_for(nanoseconds(std::max(start, now) + length - now));
  }
  std::this_thread::sleep_for(microseconds(faults.delay_microseconds));
  while (faults.is_hung != 0) std::this_thread::sleep_for(milliseconds(5));
  --faults.in_flight;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those of the C library are reserved names.
extern "C" ssize_t pread(int descriptor, void* to, std::size_t size, off_t offset) {
  static auto* const read = real<decltype(pread)>("pread");
  if (!is_affected(descriptor)) return read(descriptor, to, size, offset);
  thread_local bool was_interrupted = false;
  if (faults.most_bytes != 0 && (was_interrupted = !was_interrupted)) return fail_with(EINTR);
  if (faults.most_bytes != 0) size = std::min<std::size_t>(size, faults.most_bytes);
  static std::array<std::atomic<int>, 4096> readers{};
  std::atomic<int>& of_descriptor = readers[static_cast<std::size_t>(descriptor) % readers.size()];
  if (of_descriptor++ != 0) ++faults.shared_reads;
  wait_as_the_mount_does(size);
  --of_descriptor;
  if (faults.is_stale != 0) return fail_with(ESTALE);
  if (faults.failures > 0 && faults.failures-- > 0) return fail_with(faults.code);
  ++faults.reads;
  faults.bytes_read += static_cast<std::int64_t>(size);
  return read(descriptor, to, size, offset);
}

extern "C" ssize_t pwrite(int descriptor, const void* from, std::size_t size, off_t offset) {
  static auto* const write = real<decltype(pwrite)>("pwrite");
  if (faults.is_on != 0 && faults.write_code != 0) return fail_with(faults.write_code);
  if (faults.is_on != 0 && faults.writes_to_live > 0 && --faults.writes_to_live == 0) {
    write(descriptor, from, size / 2, offset);
    static_cast<void>(std::raise(SIGKILL));
  }
  return write(descriptor, from, size, offset);
}

extern "C" int fstatfs(int descriptor, struct statfs* system) {
  static auto* const look = real<int(int, struct statfs*)>("fstatfs");
  const int result = look(descriptor, system);
  if (faults.is_fuse != 0 && is_affected(descriptor)) system->f_type = FUSE_SUPER_MAGIC;
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

extern "C" int open(const char* path, int flags, ...) {
  static auto* const open_file = real<int(const char*, int, ...)>("open");
  std::va_list arguments;
  va_start(arguments, flags);
  const unsigned mode = (flags & (O_CREAT | O_TMPFILE)) != 0 ? va_arg(arguments, unsigned) : 0;
  va_end(arguments);
  if (is_affected(path)) {
    ++faults.opens;
    faults.is_stale = 0;
  }
  return open_file(path, flags, mode);
}
