#pragma once

#include <atomic>
#include <mutex>

#include "io/forwarding_file_system.h"
#include "io/source_index.h"

namespace dlfeed::io {

/// The store, as one source sees it while it is opened: it answers from the source's index, and adds to that. Nothing
/// of an index is used unchecked, but for the listings of a web server that gives none.
///
/// A file's recorded bytes are used if the file's size, time and tag are as they were. For a copy of the file they are
/// all fetched again, at once, and the index is stale if any differ.
class IndexedSource final : public ForwardingFileSystem, public std::enable_shared_from_this<IndexedSource> {
 public:
  enum class Recording : std::uint8_t {
    kNothing,
    kAllButReads,  ///< For a cache, which has the bytes already.
    kAll,
  };

  /// `root` is the source's path, with no slash at its end.
  IndexedSource(FileSystemPtr store, std::string root, std::optional<SourceIndex> stored, Recording recording);

  FilePtr open(const std::string& path) const override;
  FileInfo stat(const std::string& path) const override;
  void list(const std::string& folder, const VisitEntry& visit) const override;

  // For a format that has to read much of its file to open it.

  /// What `record_scan` has stored, or empty.
  std::string stored_scan() const;
  bool records_scan() const { return recording_ != Recording::kNothing; }
  bool records_reads() const { return recording_ == Recording::kAll; }
  /// Stores what `scan` returns, and not the bytes that it reads.
  void record_scan(const std::function<std::string()>& scan) const;

  /// Whether the stored index has been found not to fit the source.
  bool was_stale() const { return was_stale_; }
  /// Ends the opening: from now on all calls go to the store. Returns the index, if anything was added to it.
  std::optional<SourceIndex> finish();

 private:
  class File;

  /// What the path has after the root. Empty if it lies elsewhere, or the opening has ended.
  std::optional<std::string> name_in_source(std::string_view path) const;
  void prepare_listings();
  bool fits_index(const RandomAccessFile& file, const SourceIndex::File& recorded) const;
  bool read_recorded(std::uint64_t offset, std::span<std::byte> into) const;
  void record(std::uint64_t offset, Bytes bytes) const;

  const std::string root_;
  const Recording recording_;
  /// Whether the store cannot list, so that the index is all there is.
  bool trusts_listings_ = false;
  bool is_of_copy_ = false;
  std::atomic<bool> is_finished_ = false;
  mutable std::atomic<bool> was_stale_ = false;
  /// Whether the index has the reads that opening will make.
  mutable std::atomic<bool> replays_ = false;

  mutable std::mutex mutex_;  // Guards the members below. It is not taken after `finish`, which suits a forked child.
  mutable SourceIndex index_;
  mutable bool has_file_ = false;
  mutable bool is_scanning_ = false;
  mutable bool has_grown_ = false;
  mutable std::uint64_t bytes_recorded_ = 0;
};

}  // namespace dlfeed::io
