#include "core/fail.h"
#include "io/caching.h"
#include "io/files.h"
#include "io/forwarding_file_system.h"
#include "io/packed_listing.h"

namespace dlfeed::io {
namespace {

// Over a million names. A larger folder is listed each time.
constexpr std::uint64_t kLongestListing = std::uint64_t{128} << 20;

/// A read that hits the cache is as quick as the local disk.
StorageTraits with_disk_latency(StorageTraits traits) {
  traits.latency = std::min(traits.latency, StorageTraits().latency);
  return traits;
}

FileSystem::Content store_whole(const Cache& cache, const std::string& path, const FileSystem::Content& content,
                                const IoContext& io) {
  if (!has_tag(content.version)) return content;
  count_cached(io, {.missed_bytes = content.bytes.size()});
  cache.put(path, content.version, content.bytes);
  return content;
}

/// A read of a whole file from the source, which stores it when it is finished.
class StoringWholeRead final : public PendingRead {
 public:
  StoringWholeRead(const Cache& cache, std::string path, PendingReadPtr pending)
      : cache_(cache), path_(std::move(path)), pending_(std::move(pending)) {}

  FileSystem::Content finish(const IoContext& io) override {
    return store_whole(cache_, path_, pending_->finish(io), io);
  }

 private:
  const Cache& cache_;
  std::string path_;
  PendingReadPtr pending_;
};

class CachingFileSystem final : public ForwardingFileSystem {
 public:
  CachingFileSystem(FileSystemPtr source, std::shared_ptr<const Cache> cache, std::uint64_t most_file_bytes)
      : ForwardingFileSystem(std::move(source), with_disk_latency),
        cache_(std::move(cache)),
        most_file_bytes_(most_file_bytes) {}

  FilePtr open(const std::string& path) const override { return caching_file(source_->open(path), cache_, traits()); }

  // A folder's version changes with the names in it.
  void list(const std::string& folder, const VisitEntry& visit) const override {
    const std::uint64_t version = stat(folder).version();
    if (!has_tag(version)) return source_->list(folder, visit);
    const std::string entry = "names in " + (std::filesystem::path(folder) / "").native();
    std::string listing;
    const auto allocate = [&](std::size_t bytes) {
      return std::as_writable_bytes(std::span(listing.assign(bytes, 0)));
    };
    if (cache_->get(entry, version, kLongestListing, allocate)) {
      if (is_sound_listing(listing)) return static_cast<void>(visit_listing(listing, visit));
      cache_->space().drop(cache_->path_for(entry));
    }
    listing.clear();
    bool is_whole = true;
    source_->list(folder, [&](std::string_view name, FileType type) {
      append_to_listing(listing, name, type);
      return is_whole = visit(name, type);
    });
    if (is_whole && listing.size() <= kLongestListing) cache_->put(entry, version, bytes_of(listing));
  }

  // A caller that remembers the version asks the source only once whether the file is still the same.
  Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                     const IoContext& io) const override {
    const std::uint64_t version = known_version != 0 ? known_version : stat(path).version();
    if (const auto cached = has_tag(version) ? cache_->get(path, version, most_file_bytes_, allocate) : std::nullopt) {
      count_cached(io, {.hit_bytes = cached->size()});
      return {*cached, version};
    }
    return store_whole(*cache_, path, source_->read_whole(path, version, allocate, io), io);
  }

  PendingReadPtr start_read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                                  const ReadCallback& on_ready) const override {
    if (!traits().is_remote || cache_->may_have(path)) return nullptr;
    PendingReadPtr pending = source_->start_read_whole(path, known_version, allocate, on_ready);
    return pending ? std::make_unique<StoringWholeRead>(*cache_, path, std::move(pending)) : nullptr;
  }

 private:
  std::shared_ptr<const Cache> cache_;
  std::uint64_t most_file_bytes_;
};

}  // namespace

FileSystemPtr caching_file_system(FileSystemPtr source, std::shared_ptr<const Cache> cache,
                                  std::uint64_t most_file_bytes) {
  if (!source) fail<ArgumentError>("with_cache needs a file system, but got null.");
  return std::make_shared<CachingFileSystem>(std::move(source), std::move(cache), most_file_bytes);
}

}  // namespace dlfeed::io

dlfeed::FileSystemPtr dlfeed::with_cache(FileSystemPtr source, const std::filesystem::path& folder,
                                         std::optional<std::uint64_t> size) {
  const auto cache = std::make_shared<io::Cache>(std::make_shared<io::CacheSpace>(folder, size), "with_cache");
  return io::caching_file_system(std::move(source), cache, Limits().sample_bytes);
}
