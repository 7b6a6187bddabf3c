#include <algorithm>
#include <array>
#include <thread>
#include <vector>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/backoff.h"
#include "io/forwarding_file_system.h"

namespace dlfeed::io {
namespace {

constexpr std::array kTransient = {EIO,          ESTALE,      ETIMEDOUT,    EAGAIN,    ENOTCONN,
                                   ECONNABORTED, ECONNRESET,  ECONNREFUSED, EHOSTDOWN, EHOSTUNREACH,
                                   ENETDOWN,     ENETUNREACH, EREMOTEIO,    ESHUTDOWN};

/// Calls `attempt` with a context until it throws no StorageError, and waits longer before each retry. The error that
/// ends it is a plain IoError, so that an outer wrapper does not start again.
template <typename Attempt>
auto retry(const IoContext& io, const Attempt& attempt) {
  try {
    return attempt(io);
  } catch (const StorageError& error) {
    if (!io.may_retry || std::ranges::count(kTransient, error.code()) == 0) throw IoError(error.what(), error.code());
    // From here on any code is retried: while a mount is being made again, its files are missing or forbidden.
    IoContext again = io;
    again.is_retry = true;
    StorageError latest = error;
    for (Backoff backoff(retry_time());;) {
      const std::optional<Seconds> pause = backoff.next_pause();
      if (!pause) throw backoff.give_up(latest.what(), latest.code());
      std::this_thread::sleep_for(*pause);
      try {
        return attempt(again);
      } catch (const StorageError& next) {
        latest = next;
      }
    }
  }
}

class RetryingFile final : public RandomAccessFile {
 public:
  RetryingFile(FilePtr source, const StorageTraits& traits)
      : RandomAccessFile(source->path(), source->info(), traits), source_(std::move(source)) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    retry(io, [&](const IoContext& attempt) { source_->read_at(offset, into, attempt); });
  }
  void check_unchanged(const IoContext& io) const override {
    retry(io, [&](const IoContext& attempt) { source_->check_unchanged(attempt); });
  }
  void prefetch(Extent extent) const override { source_->prefetch(extent); }
  PendingReadPtr start_read(std::uint64_t offset, std::span<std::byte> into,
                            const ReadCallback& on_ready) const override {
    return source_->start_read(offset, into, on_ready);
  }

 private:
  FilePtr source_;
};

class RetryingFileSystem final : public ForwardingFileSystem {
 public:
  using ForwardingFileSystem::ForwardingFileSystem;

  FilePtr open(const std::string& path) const override {
    return std::make_shared<RetryingFile>(retry({}, [&](const IoContext&) { return source_->open(path); }), traits());
  }

  FileInfo stat(const std::string& path) const override {
    return retry({}, [&](const IoContext&) { return source_->stat(path); });
  }

  // A retry starts the listing again, and passes over the names that were visited before.
  void list(const std::string& folder, const VisitEntry& visit) const override {
    std::vector<std::uint64_t> visited;
    retry({}, [&](const IoContext&) {
      std::ranges::sort(visited);
      const std::vector<std::uint64_t> earlier = visited;
      source_->list(folder, [&](std::string_view name, FileType type) {
        const std::uint64_t hash = checksum(bytes_of(name));
        if (std::ranges::binary_search(earlier, hash)) return true;
        visited.push_back(hash);
        return visit(name, type);
      });
    });
  }

  Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                     const IoContext& io) const override {
    return retry(io,
                 [&](const IoContext& attempt) { return source_->read_whole(path, known_version, allocate, attempt); });
  }
};

}  // namespace
}  // namespace dlfeed::io

dlfeed::FileSystemPtr dlfeed::with_retries(FileSystemPtr source) {
  if (!source) fail<ArgumentError>("with_retries needs a file system, but got null.");
  return std::make_shared<io::RetryingFileSystem>(std::move(source));
}
