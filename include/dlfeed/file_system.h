#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dlfeed/error.h"
#include "dlfeed/io_context.h"
#include "dlfeed/limits.h"
#include "dlfeed/scratch.h"

/// dlfeed opens, reads and lists every dataset through a FileSystem, so every format works on every store. To add a
/// store, implement `open`, `stat` and `list`, and `read_at` of its files, and pass it as `OpenOptions::filesystem`.
/// All calls must be safe from many threads.

#pragma GCC visibility push(default)

namespace dlfeed {

/// A range of bytes in a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
};

/// What a path leads to, after following any links.
enum class FileType : std::uint8_t {
  kMissing,
  kFile,
  kFolder,
  kBrokenLink,  ///< A link that cannot be followed.
  kOther,       ///< Such as a pipe or a device.
};

struct FileInfo {
  FileType type = FileType::kMissing;
  std::uint64_t size = 0;
  /// The time of the last write, in nanoseconds since 1970. It may be 0 where `tag` depends on the content alone.
  std::int64_t modified = 0;
  /// Changes whenever the content may have, as a hash of an ETag does. 0 means that a change could go unnoticed, and
  /// keeps the file or the folder's listing out of the cache.
  std::uint64_t tag = 0;
  /// The same for all paths that lead to one file or folder. A store that has no links leaves it 0.
  std::uint64_t id = 0;

  bool exists() const { return type != FileType::kMissing && type != FileType::kBrokenLink; }
  /// A hash of `size`, `modified` and `tag`, which is never 0.
  std::uint64_t version() const;
};

/// What reads from a store cost. The defaults suit a disk or a network mount.
struct StorageTraits {
  /// The least time that a read from the store takes. A quicker one came from a cache, and does not start the
  /// read-ahead.
  std::chrono::microseconds latency{40};
  /// Two reads with at most this many bytes between them are made as one.
  std::uint64_t widest_gap = 4096;
  /// Reads are merged up to this many bytes.
  std::uint64_t largest_merged = std::uint64_t{1} << 20;
  /// The most reads ahead of the workers, and the most listings, that are in flight at once. A loader's `io_depth`
  /// overrides it.
  std::size_t most_in_flight = 256;
  /// Whether its paths are the operating system's. Relative ones then count from the working folder.
  bool is_local = false;
  /// Whether each read is a request to a server, with no page cache in between. Small reads are then buffered, loaders
  /// read ahead from their first batch on, and a block of BlockSampler is read as one.
  bool is_remote = false;
};

/// Called once, on any thread, when a PendingRead can be finished with no wait, or after it has been cancelled. It must
/// own what it touches, and must not wait or throw.
using ReadCallback = std::function<void()>;

class PendingRead;
using PendingReadPtr = std::unique_ptr<PendingRead>;

/// An open file, read by position. It gives the bytes that the file had at opening, or throws IoError.
class RandomAccessFile : public std::enable_shared_from_this<RandomAccessFile> {
 public:
  RandomAccessFile(std::string path, const FileInfo& info, const StorageTraits& traits = {})
      : path_(std::move(path)), info_(info), traits_(traits) {}
  virtual ~RandomAccessFile() = default;

  const std::string& path() const { return path_; }
  const FileInfo& info() const { return info_; }
  std::uint64_t size() const { return info_.size; }
  const StorageTraits& traits() const { return traits_; }

  // For datasets. In `Dataset::read`, pass `ReadContext::io`, or the read finds nothing that was read ahead.

  /// Fills all of `into`.
  void read(std::uint64_t offset, std::span<std::byte> into, const IoContext& io = {}) const;
  /// The bytes lie in `scratch`, or in the buffer that they were read ahead into, until the sample is done.
  std::span<const std::byte> read(Extent extent, Scratch& scratch, const IoContext& io = {}) const;
  std::string read_text(Extent extent, const IoContext& io = {}) const;

  // For stores to implement.

  /// Fills all of `into`, which lies within `size()`.
  virtual void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const = 0;
  /// Throws an IoError with the code ESTALE if the file has been written since it was opened. It is called after one
  /// or more `read_at`, before their bytes are used. A store whose `read_at` notices changes need not implement it.
  virtual void check_unchanged(const IoContext& /*io*/) const {}
  /// A hint that the extent will soon be read. It must not wait or throw, and the extent may lie outside the file.
  virtual void prefetch(Extent /*extent*/) const {}
  /// Starts what `read_at` and `check_unchanged` do, and returns at once. Null means that the caller should use those,
  /// and that `on_ready` will not be called. The file must outlive the read.
  virtual PendingReadPtr start_read(std::uint64_t offset, std::span<std::byte> into,
                                    const ReadCallback& on_ready) const;

 private:
  std::string path_;
  FileInfo info_;
  StorageTraits traits_;
};

using FilePtr = std::shared_ptr<const RandomAccessFile>;

class FileSystem {
 public:
  /// Returns false to end the listing.
  using VisitEntry = std::function<bool(std::string_view name, FileType type)>;
  using Allocate = std::function<std::span<std::byte>(std::size_t bytes)>;

  struct Content {
    std::span<const std::byte> bytes;
    /// As `FileInfo::version` gives it.
    std::uint64_t version;
  };

  explicit FileSystem(const StorageTraits& traits = {}) : traits_(traits) {}
  virtual ~FileSystem() = default;

  const StorageTraits& traits() const { return traits_; }

  virtual FilePtr open(const std::string& path) const = 0;
  /// A path that leads to nothing gives `FileType::kMissing`. It throws only where it cannot tell.
  virtual FileInfo stat(const std::string& path) const = 0;
  /// Calls `visit` for each name in the folder, in any order. `folder` may end with a slash.
  virtual void list(const std::string& folder, const VisitEntry& visit) const = 0;
  /// Reads all of a file into memory from `allocate`. By default it calls `open` and `read_at`; a store that can do
  /// both in one request should override it. `known_version` is what an earlier call gave for this path, or 0.
  virtual Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                             const IoContext& io) const;
  /// Is to `read_whole` what `start_read` is to `read_at`. `allocate` may be called on any thread.
  virtual PendingReadPtr start_read_whole(const std::string& path, std::uint64_t known_version,
                                          const Allocate& allocate, const ReadCallback& on_ready) const;
  /// A hint that the folder and all folders in it will soon be listed. `earlier_files` are the files that they once
  /// held, sorted, by their paths inside `folder`. With those, a store can ask for all pages of a listing at once.
  virtual void prefetch_listings(const std::string& /*folder*/, std::span<const std::string> /*earlier_files*/) const {}

 private:
  StorageTraits traits_;
};

/// A read that is under way, and takes no thread meanwhile. Destroying it cancels it: from then on it writes nothing.
class PendingRead {
 public:
  virtual ~PendingRead() = default;
  /// Waits for the bytes, or throws why they did not come. Call it once at most.
  virtual FileSystem::Content finish(const IoContext& io) = 0;
};

using FileSystemPtr = std::shared_ptr<const FileSystem>;

/// A file that is one value, such as a photo in a folder. It is not kept open.
struct WholeFile {
  const FileSystem* file_system;
  std::string path;
  /// A larger file is a SampleError.
  std::uint64_t most_bytes = Limits().sample_bytes;
  /// Optional: a number that starts as 0, in which reads remember the file's version. A file that has been rewritten
  /// since its first read is then an IoError.
  std::atomic<std::uint64_t>* version = nullptr;

  /// The bytes lie in `scratch`, or in the buffer that they were read ahead into, until the sample is done.
  std::span<const std::byte> read(Scratch& scratch, const IoContext& io = {}) const;
};

/// The operating system's files, with no retries. They are read and never mapped, so a failure is not a signal.
FileSystemPtr local_file_system();

/// Repeats calls that throw a StorageError whose code may be transient, for up to 30 s or DLFEED_RETRY_SECONDS. `open`
/// adds this to any file system by itself.
FileSystemPtr with_retries(FileSystemPtr source);

/// Keeps what is read in a folder on a local disk, as `OpenOptions::cache_dir` and `cache_size` do. Where room
/// is made, all that it has kept counts as one dataset.
FileSystemPtr with_cache(FileSystemPtr source, const std::filesystem::path& folder,
                         std::optional<std::uint64_t> size = std::nullopt);

}  // namespace dlfeed

#pragma GCC visibility pop
