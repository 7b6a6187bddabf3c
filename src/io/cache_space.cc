#include "io/cache_space.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kBlockBytes = 4096;
constexpr std::uint64_t kLargestAllowance = std::uint64_t{8} << 20;
constexpr std::uint64_t kMostLeftFree = 5'000'000'000;
constexpr std::chrono::seconds kTimeBetweenSearches{10};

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

/// How many more bytes must be free on the disk before `bytes` may be stored.
std::int64_t disk_shortfall(const fs::path& folder, std::int64_t bytes) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  if (error) return 0;
  return bytes + static_cast<std::int64_t>(std::min(space.capacity / 20, kMostLeftFree) - space.available);
}

Descriptor open_ledger(const fs::path& folder) {
  return Descriptor(::open((folder / "ledger").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
}

/// These locks belong to the open file, and so also hold against others in the same process.
bool lock_dataset(const Descriptor& users, int command, short type, off_t number) {
  struct flock byte {};
  byte.l_type = type;
  byte.l_start = number;
  byte.l_len = 1;
  return TEMP_FAILURE_RETRY(fcntl(users.get(), command, &byte)) == 0;
}

}  // namespace

// Each user has a folder, because the data may be private, and a checksum does not stop an attacker.
CacheSpace::CacheSpace(const fs::path& folder, std::optional<std::uint64_t> size)
    : folder_(fs::absolute(folder) / fmt::format("dlfeed-v1-{}", geteuid())), size_(size), forks_(forks_so_far()) {
  std::error_code error;
  fs::create_directories(folder, error);
  const int code = mkdir(folder_.c_str(), 0700) == 0 || errno == EEXIST ? EACCES : errno;
  struct stat status {};
  is_usable_ = lstat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
  if (!is_usable_) give_up(error ? error.value() : code);
  if (is_usable_) users_ = open_ledger(folder_);
}

CacheSpace::~CacheSpace() {
  if (allowance_ > 0 && forks_ == forks_so_far()) book(-allowance_);
}

fs::path CacheSpace::use_folder(std::string_view dataset) const {
  if (!is_usable_) return {};
  const auto number = static_cast<off_t>(checksum(bytes_of(dataset)) >> 2);
  lock_dataset(users_, F_OFD_SETLKW, F_RDLCK, number);
  fs::path folder = folder_ / std::to_string(number);
  mkdir(folder.c_str(), 0700);
  return folder;
}

void CacheSpace::give_up(int code) const {
  if (has_given_up_.exchange(true)) return;
  warn_later(fmt::format("Cannot write to the cache in {}: {}. What it lacks is read from the source.",
                         folder_.parent_path().string(), system_message(code)));
}

bool CacheSpace::write(int descriptor, std::uint64_t offset, Bytes bytes) const {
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

std::int64_t CacheSpace::count_bytes() const {
  {
    const std::lock_guard lock(storing_.get());
    allowance_ = 0;
  }
  return bytes_under(folder_);
}

// A folder's time is that of its last use.
std::int64_t CacheSpace::evict(std::int64_t bytes) const {
  std::multimap<fs::file_time_type, fs::path> by_last_use;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    if (std::error_code ignored; entry->is_directory(ignored))
      by_last_use.emplace(entry->last_write_time(ignored), *entry);
  }
  const Descriptor users = open_ledger(folder_);
  std::int64_t freed = 0;
  for (const auto& [time, folder] : by_last_use) {
    if (freed >= bytes) break;
    const off_t number = parse_as<off_t>(folder.filename().native()).value_or(0);
    if (!lock_dataset(users, F_OFD_SETLK, F_WRLCK, number)) continue;
    freed += bytes_under(folder);
    fs::remove_all(folder, error);
    lock_dataset(users, F_OFD_SETLK, F_UNLCK, number);
  }
  return freed;
}

CacheSpace::Reservation CacheSpace::book(std::int64_t bytes) const {
  const Descriptor file = open_ledger(folder_);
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
  // Each search for the oldest lists all datasets, so it frees more than is needed at once.
  if (const std::int64_t lacking = std::max(ledger.booked + bytes - size, disk_shortfall(folder_, bytes));
      bytes > 0 && lacking > 0) {
    const std::int64_t freed = evict(lacking + ledger.booked / 64);
    ledger = {std::max<std::int64_t>(ledger.booked - freed, 0), std::max<std::int64_t>(ledger.counted - freed, 0)};
  }
  const bool is_disk_full = bytes > 0 && disk_shortfall(folder_, bytes) > 0;
  if (is_disk_full) give_up(ENOSPC);
  const bool is_booked = has_room() && !is_disk_full;
  if (is_booked) ledger.booked = std::max<std::int64_t>(ledger.booked + bytes, 0);
  const bool is_written = write(file.get(), 0, std::as_bytes(std::span(&ledger, 1)));
  Reservation reservation = is_booked && is_written ? Reservation(storing_.get()) : Reservation();
  // Closing would not be enough if the process had forked in the meantime.
  flock(file.get(), LOCK_UN);
  return reservation;
}

CacheSpace::Reservation CacheSpace::reserve(std::uint64_t bytes) const {
  if (has_given_up_) return {};
  const auto wanted = static_cast<std::int64_t>(round_up(bytes, kBlockBytes));
  for (std::int64_t left = allowance_; left >= wanted;) {
    Reservation reservation(storing_.get());
    if (allowance_.compare_exchange_weak(left, left - wanted)) return reservation;
  }
  if (std::chrono::steady_clock::now() < is_full_until_.load()) return {};
  // Threads that come here together each book an allowance.
  const auto more = static_cast<std::int64_t>(std::min(size_.value_or(~std::uint64_t{0}) / 1024, kLargestAllowance));
  Reservation reservation = book(wanted + more);
  if (reservation) {
    allowance_ += more;
  } else {
    is_full_until_ = std::chrono::steady_clock::now() + kTimeBetweenSearches;
  }
  return reservation;
}

void CacheSpace::drop(const fs::path& file) const {
  const std::int64_t bytes = bytes_on_disk(file);
  if (unlink(file.c_str()) == 0) allowance_ += bytes;
}

}  // namespace dlfeed::io
