#include "io/indexed_source.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/checksum.h"
#include "core/threads.h"
#include "io/files.h"
#include "io/packed_listing.h"

namespace dlfeed::io {
namespace {

constexpr std::uint64_t kMostBytesRecorded = std::uint64_t{256} << 20;

bool has_same_ranges(const RandomAccessFile& file, const std::map<std::uint64_t, std::string>& ranges) {
  constexpr std::size_t kReadsAtOnce = 64;
  std::vector<const std::pair<const std::uint64_t, std::string>*> all;
  all.reserve(ranges.size());
  for (const auto& range : ranges) all.push_back(&range);
  std::atomic<bool> are_same = !all.empty();
  for_each_waiting(
      all.size(), std::min(kReadsAtOnce, file.traits().most_in_flight),
      [&](std::size_t number) {
        const auto& [offset, bytes] = *all[number];
        if (are_same && file.read_text({offset, bytes.size()}) != bytes) are_same = false;
      },
      [] {});
  return are_same;
}

bool can_list(const FileSystem& store, const std::string& folder) try {
  store.list(folder, [](std::string_view /*name*/, FileType /*type*/) { return false; });
  return true;
} catch (const IoError& error) {
  if (error.code() != ENOTSUP) throw;
  return false;
}

}  // namespace

class IndexedSource::File final : public RandomAccessFile {
 public:
  File(FilePtr file, std::shared_ptr<const IndexedSource> indexed)
      : RandomAccessFile(file->path(), file->info(), file->traits()),
        file_(std::move(file)),
        indexed_(std::move(indexed)) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    if (indexed_->is_finished_) return file_->read_at(offset, into, io);
    if (indexed_->read_recorded(offset, into)) return;
    file_->read_at(offset, into, io);
    indexed_->record(offset, into);
  }
  void check_unchanged(const IoContext& io) const override { file_->check_unchanged(io); }
  void prefetch(Extent extent) const override {
    if (indexed_->is_finished_ || !indexed_->replays_) file_->prefetch(extent);
  }
  PendingReadPtr start_read(std::uint64_t offset, std::span<std::byte> into,
                            const ReadCallback& on_ready) const override {
    return file_->start_read(offset, into, on_ready);
  }

 private:
  FilePtr file_;
  std::shared_ptr<const IndexedSource> indexed_;
};

IndexedSource::IndexedSource(FileSystemPtr store, std::string root, std::optional<SourceIndex> stored,
                             Recording recording)
    : ForwardingFileSystem(std::move(store)),
      root_(std::move(root)),
      recording_(recording),
      index_(std::move(stored).value_or(SourceIndex())) {
  const std::uint64_t location = checksum(bytes_of(root_));
  is_of_copy_ = std::exchange(index_.location, location) != location;
  if (!index_.folders.empty()) prepare_listings();
}

void IndexedSource::prepare_listings() {
  if (is_web_url(root_)) {
    trusts_listings_ = !can_list(*source_, root_);
    return;
  }
  if (!traits().is_remote) return;
  std::vector<std::string> files;
  for (const auto& folder : index_.folders) {
    visit_listing(folder.second.names, [&](std::string_view name, FileType type) {
      if (type == FileType::kFile) files.push_back((folder.first + '/').append(name).substr(1));
      return true;
    });
  }
  std::ranges::sort(files);
  source_->prefetch_listings(root_, files);
}

std::optional<std::string> IndexedSource::name_in_source(std::string_view path) const {
  if (is_finished_ || !path.starts_with(root_)) return std::nullopt;
  path.remove_prefix(root_.size());
  while (path.ends_with('/')) path.remove_suffix(1);
  return path.empty() || path.starts_with('/') ? std::optional(std::string(path)) : std::nullopt;
}

bool IndexedSource::fits_index(const RandomAccessFile& file, const SourceIndex::File& recorded) const {
  const FileInfo& now = file.info();
  const FileInfo& then = recorded.info;
  if (now.size != then.size) return false;
  if (now.tag != 0 && now.tag == then.tag && now.modified == then.modified) return true;
  const bool is_rewritten = !is_of_copy_ && now.version() >> 32 != then.version() >> 32;
  return !is_rewritten && has_same_ranges(file, recorded.ranges);
}

// The index is for the first file in the source that is opened.
FilePtr IndexedSource::open(const std::string& path) const {
  FilePtr file = source_->open(path);
  const std::optional<std::string> name = name_in_source(path);
  if (!name) return file;
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_file_, true)) return file;
  if (index_.file && index_.file->name == *name && fits_index(*file, *index_.file)) {
    replays_ = !index_.file->ranges.empty();
  } else {
    was_stale_ = index_.file.has_value();
    index_.file = {.name = *name, .info = file->info()};
  }
  return std::make_shared<File>(std::move(file), shared_from_this());
}

FileInfo IndexedSource::stat(const std::string& path) const {
  const std::optional<std::string> name = trusts_listings_ ? name_in_source(path) : std::nullopt;
  if (!name) return source_->stat(path);
  std::unique_lock lock(mutex_);
  if (index_.folders.contains(*name)) return {.type = FileType::kFolder};
  lock.unlock();
  // Such a server may deny what it does not have.
  return type_or_missing(*source_, path) == FileType::kMissing ? FileInfo() : source_->stat(path);
}

void IndexedSource::list(const std::string& folder, const VisitEntry& visit) const {
  const std::optional<std::string> name = name_in_source(folder);
  if (!name) return source_->list(folder, visit);
  SourceIndex::Listing listing = {.version = stat(folder).version()};
  std::unique_lock lock(mutex_);
  const auto stored = index_.folders.find(*name);
  const SourceIndex::Listing before = stored != index_.folders.end() ? stored->second : SourceIndex::Listing();
  lock.unlock();
  if (before.version != 0 && (trusts_listings_ || (has_tag(listing.version) && listing.version == before.version))) {
    visit_listing(before.names, visit);
    return;
  }
  bool is_whole = true;
  source_->list(folder, [&](std::string_view entry, FileType type) {
    if (records_scan()) append_to_listing(listing.names, entry, type);
    return is_whole = visit(entry, type);
  });
  if (!is_whole || !records_scan()) return;
  lock.lock();
  has_grown_ = has_grown_ || listing.names != before.names;
  index_.folders[*name] = std::move(listing);
}

bool IndexedSource::read_recorded(std::uint64_t offset, std::span<std::byte> into) const {
  const std::lock_guard lock(mutex_);
  const auto after = index_.file->ranges.upper_bound(offset);
  if (after == index_.file->ranges.begin()) return false;
  const auto& [start, bytes] = *std::prev(after);
  if (!fits(offset - start, into.size(), bytes.size())) return false;
  copy_bytes(bytes_of(bytes).subspan(offset - start, into.size()), into.data());
  return true;
}

void IndexedSource::record(std::uint64_t offset, Bytes bytes) const {
  const std::lock_guard lock(mutex_);
  if (!records_reads() || is_scanning_ || bytes_recorded_ + bytes.size() > kMostBytesRecorded) return;
  std::map<std::uint64_t, std::string>& ranges = index_.file->ranges;
  auto next = ranges.lower_bound(offset);
  while (next != ranges.end() && next->first + next->second.size() <= offset + bytes.size()) next = ranges.erase(next);
  const bool goes_on = next != ranges.begin() && std::prev(next)->first + std::prev(next)->second.size() == offset;
  (goes_on ? std::prev(next)->second : ranges[offset]).append(text_of(bytes));
  bytes_recorded_ += bytes.size();
  has_grown_ = true;
}

std::string IndexedSource::stored_scan() const {
  const std::lock_guard lock(mutex_);
  return index_.file ? index_.file->scan : "";
}

void IndexedSource::record_scan(const std::function<std::string()>& scan) const {
  std::unique_lock lock(mutex_);
  is_scanning_ = true;
  lock.unlock();
  std::string result = scan();
  lock.lock();
  is_scanning_ = false;
  index_.file->scan = std::move(result);
  has_grown_ = true;
}

std::optional<SourceIndex> IndexedSource::finish() {
  const std::lock_guard lock(mutex_);
  is_finished_ = true;
  SourceIndex index = std::exchange(index_, {});
  return has_grown_ ? std::optional(std::move(index)) : std::nullopt;
}

}  // namespace dlfeed::io
