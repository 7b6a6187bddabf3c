#include "dlfeed/remote.h"

#include <algorithm>

#include "core/fail.h"
#include "io/remote/stores.h"
#include "io/remote/traits.h"
#include "io/url.h"

namespace dlfeed {
namespace io {
namespace {

/// For sources of several kinds, it passes each call to the store of that path's kind.
class RoutingFileSystem final : public FileSystem {
 public:
  /// `stores` are by their schemes. That of local files is empty.
  explicit RoutingFileSystem(std::map<std::string, FileSystemPtr> stores)
      : FileSystem(traits_for(stores.contains(""))), stores_(std::move(stores)) {}

  FilePtr open(const std::string& path) const override { return store_of(path).open(path); }
  FileInfo stat(const std::string& path) const override { return store_of(path).stat(path); }
  void list(const std::string& folder, const VisitEntry& visit) const override { store_of(folder).list(folder, visit); }
  Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                     const IoContext& io) const override {
    return store_of(path).read_whole(path, known_version, allocate, io);
  }
  PendingReadPtr start_read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                                  const ReadCallback& on_ready) const override {
    return store_of(path).start_read_whole(path, known_version, allocate, on_ready);
  }
  void prefetch_listings(const std::string& folder, std::span<const std::string> earlier_files) const override {
    store_of(folder).prefetch_listings(folder, earlier_files);
  }

 private:
  static StorageTraits traits_for(bool has_local_files) {
    StorageTraits traits = remote_traits();
    traits.is_local = has_local_files;
    return traits;
  }

  /// A remote store takes a path of another kind for missing.
  const FileSystem& store_of(const std::string& path) const {
    const auto found = stores_.find(scheme_of(path));
    return *(found != stores_.end() ? found->second : stores_.rbegin()->second);
  }

  std::map<std::string, FileSystemPtr> stores_;
};

}  // namespace
}  // namespace io

FileSystemPtr remote_file_system(const std::vector<std::string>& urls, const StorageOptions& options) {
  std::map<std::string, FileSystemPtr> stores;
  std::vector<std::string> web_urls;
  for (const std::string& url : urls) {
    const std::string scheme = io::scheme_of(url);
    if (io::is_web_url(url)) {
      web_urls.push_back(url);
    } else if (!scheme.empty() && scheme != "s3") {
      fail<ArgumentError>("Only s3://, http:// and https:// are built in. {}:// needs fsspec, from Python.", scheme);
    } else if (!stores.contains(scheme)) {
      stores[scheme] = scheme.empty() ? local_file_system() : io::s3_store(options);
    }
  }
  if (web_urls.empty() && !options.headers.empty()) fail<ArgumentError>("`headers` is for http:// and https://.");
  if (!web_urls.empty()) stores["http"] = stores["https"] = io::web_store(web_urls, options);
  if (stores.empty()) fail<ArgumentError>("The list of sources is empty.");
  const bool has_one_kind = stores.size() == (web_urls.empty() ? 1 : 2);
  return has_one_kind ? stores.begin()->second : std::make_shared<io::RoutingFileSystem>(std::move(stores));
}

}  // namespace dlfeed
