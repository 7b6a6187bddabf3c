#include "io/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <mutex>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/descriptor.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kBlockBytes = 4096;
constexpr std::uint64_t kLargestAllowance = std::uint64_t{8} << 20;
constexpr std::uint64_t kMostLeftFree = 5'000'000'000;

/// The cache's size in bytes, shared by all processes. What is booked is an upper bound: a process may be killed, or
/// store what another is just storing.
struct Ledger {
  std::int64_t booked = 0;
  /// What the disk had when it was last counted.
  std::int64_t counted = 0;
};

std::int64_t bytes_on_disk(const fs::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_blocks * 512 : 0;
}

std::int64_t bytes_under(const fs::path& folder) {
  std::int64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    bytes += bytes_on_disk(entry->path());
  }
  return bytes;
}

bool has_free_space(const fs::path& folder, std::uint64_t bytes) {
  std::error_code ignored;
  const fs::space_info space = fs::space(folder, ignored);
  return space.available >= bytes + std::min(space.capacity / 20, kMostLeftFree);
}

std::uint64_t entry_checksum(std::string_view name, std::uint64_t stamp, Bytes content) {
  return checksum(content, checksum(bytes_of(name), stamp));
}

}  // namespace

// Each user has a folder, because the data may be private, and a checksum does not stop an attacker.
Cache::Cache(const fs::path& folder, std::optional<std::uint64_t> size)
    : folder_(fs::absolute(folder) / fmt::format("dlfeed-v1-{}", geteuid())), size_(size), forks_(forks_so_far()) {
  std::error_code error;
  fs::create_directories(folder, error);
  const int code = mkdir(folder_.c_str(), 0700) == 0 || errno == EEXIST ? EACCES : errno;
  struct stat status {};
  is_usable_ = lstat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
  if (!is_usable_) give_up(error ? error.value() : code);
}

Cache::~Cache() {
  if (allowance_ > 0 && forks_ == forks_so_far()) book(-allowance_);
}

fs::path Cache::path_for(std::string_view name) const {
  const std::uint64_t hash = checksum(bytes_of(name));
  return is_usable_ ? folder_ / fmt::format("{:02x}/{:016x}", hash >> 56, hash) : fs::path();
}

void Cache::give_up(int code) const {
  if (has_given_up_.exchange(true)) return;
  warn_later(fmt::format("Cannot write to the cache in {}: {}. What it lacks is read from the source.",
                         folder_.parent_path().string(), system_message(code)));
}

bool Cache::write(int descriptor, std::uint64_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count <= 0) {
      give_up(errno);
      return false;
    }
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
  return true;
}

std::int64_t Cache::count_bytes() const {
  {
    const std::lock_guard lock(storing_.get());
    allowance_ = 0;
  }
  return bytes_under(folder_);
}

Cache::Reservation Cache::book(std::int64_t bytes) const {
  const Descriptor file(::open((folder_ / "ledger").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) != 0) {
    give_up(errno);
    return {};
  }
  Ledger ledger;
  const bool is_known = pread(file.get(), &ledger, sizeof(ledger), 0) == sizeof(ledger) && ledger.booked >= 0 &&
                        ledger.booked >> 60 == 0 && ledger.counted >= 0;
  const auto size = static_cast<std::int64_t>(std::min(size_.value_or(~std::uint64_t{0}), std::uint64_t{1} << 60));
  const auto has_room = [&] { return bytes <= 0 || ledger.booked + bytes <= size; };
  if (!is_known || (!has_room() && ledger.booked - ledger.counted > size / 32))
    ledger.booked = ledger.counted = count_bytes();
  const bool is_booked = has_room();
  if (is_booked) ledger.booked = std::max<std::int64_t>(ledger.booked + bytes, 0);
  const bool is_written = write(file.get(), 0, std::as_bytes(std::span(&ledger, 1)));
  Reservation reservation = is_booked && is_written ? Reservation(storing_.get()) : Reservation();
  // Closing would not be enough if the process had forked in the meantime.
  flock(file.get(), LOCK_UN);
  return reservation;
}

Cache::Reservation Cache::reserve(std::uint64_t bytes) const {
  if (has_given_up_) return {};
  const auto wanted = static_cast<std::int64_t>(round_up(bytes, kBlockBytes));
  for (std::int64_t left = allowance_; left >= wanted;) {
    Reservation reservation(storing_.get());
    if (allowance_.compare_exchange_weak(left, left - wanted)) return reservation;
  }
  if (is_full_) return {};
  // Threads that come here together each book an allowance.
  const auto more = static_cast<std::int64_t>(std::min(size_.value_or(~std::uint64_t{0}) / 1024, kLargestAllowance));
  if (!has_free_space(folder_, static_cast<std::uint64_t>(wanted + more))) {
    give_up(ENOSPC);
    return {};
  }
  Reservation reservation = book(wanted + more);
  if (reservation) {
    allowance_ += more;
  } else {
    is_full_ = true;
  }
  return reservation;
}

void Cache::drop(const fs::path& file) const {
  const std::int64_t bytes = bytes_on_disk(file);
  if (unlink(file.c_str()) == 0) allowance_ += bytes;
}

// An entry is its content, and then a checksum of that, the name and the stamp.
std::optional<Bytes> Cache::get(std::string_view name, std::uint64_t stamp, std::uint64_t most_bytes,
                                const FileSystem::Allocate& allocate) const {
  const fs::path path = path_for(name);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size >= sizeof(std::uint64_t) && size - sizeof(std::uint64_t) <= most_bytes) {
    const std::span<std::byte> content = allocate(size - sizeof(std::uint64_t));
    std::uint64_t stored = 0;
    const std::array<iovec, 2> parts = {{{content.data(), content.size()}, {&stored, sizeof(stored)}}};
    if (preadv(file.get(), parts.data(), parts.size(), 0) == status.st_size &&
        stored == entry_checksum(name, stamp, content))
      return content;
  }
  drop(path);
  return std::nullopt;
}

void Cache::put(std::string_view name, std::uint64_t stamp, Bytes content) const {
  const Reservation reservation = reserve(content.size() + sizeof(std::uint64_t));
  if (!reservation) return;
  const fs::path path = path_for(name);
  mkdir(path.parent_path().c_str(), 0700);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return give_up(errno);
  const std::uint64_t sum = entry_checksum(name, stamp, content);
  if (write(file.get(), 0, content)) write(file.get(), content.size(), std::as_bytes(std::span(&sum, 1)));
}

}  // namespace dlfeed::io
