#include "core/fail.h"
#include "io/caching.h"
#include "io/files.h"

namespace dlfeed::io {
namespace {

// Over a million names. A larger folder is listed each time.
constexpr std::uint64_t kLongestListing = std::uint64_t{128} << 20;
// In a cached listing each name stands behind one of these letters, in the order of FileType, and before a zero.
constexpr std::string_view kTypeLetters = "-fdlo";

/// Calls `visit` for the entries of a cached listing. Returns false if it stops, or at an entry that is malformed.
bool for_each_entry(std::string_view listing, const FileSystem::VisitEntry& visit) {
  for (std::size_t end = 0; !listing.empty(); listing.remove_prefix(end + 1)) {
    end = listing.find('\0');
    const std::size_t type = kTypeLetters.find(listing[0]);
    if (end == std::string_view::npos || end < 2 || type == std::string_view::npos) return false;
    if (!visit(listing.substr(1, end - 1), static_cast<FileType>(type))) return false;
  }
  return true;
}

/// A checksum does not stop an attacker, and a cached listing must not lead out of its folder.
bool stays_in_folder(std::string_view name, FileType /*type*/) {
  return name != "." && name != ".." && name.find('/') == std::string_view::npos;
}

/// A read that hits the cache is as quick as the local disk.
StorageTraits with_disk_latency(StorageTraits traits) {
  traits.latency = std::min(traits.latency, StorageTraits().latency);
  return traits;
}

class CachingFileSystem final : public FileSystem {
 public:
  CachingFileSystem(FileSystemPtr source, std::shared_ptr<const Cache> cache, std::uint64_t most_file_bytes)
      : FileSystem(with_disk_latency(source->traits())),
        source_(std::move(source)),
        cache_(std::move(cache)),
        most_file_bytes_(most_file_bytes) {}

  FilePtr open(const std::string& path) const override { return caching_file(source_->open(path), cache_, traits()); }
  FileInfo stat(const std::string& path) const override { return source_->stat(path); }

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
      if (for_each_entry(listing, stays_in_folder)) return static_cast<void>(for_each_entry(listing, visit));
      cache_->drop(cache_->path_for(entry));
    }
    listing.clear();
    bool is_whole = true;
    source_->list(folder, [&](std::string_view name, FileType type) {
      listing.append(1, kTypeLetters[static_cast<std::size_t>(type)]).append(name).push_back('\0');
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
    const Content content = source_->read_whole(path, version, allocate, io);
    if (!has_tag(content.version)) return content;
    count_cached(io, {.missed_bytes = content.bytes.size()});
    cache_->put(path, content.version, content.bytes);
    return content;
  }

 private:
  FileSystemPtr source_;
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
  return io::caching_file_system(std::move(source), std::make_shared<io::Cache>(folder, size), Limits().sample_bytes);
}
