#include "dataset/store.h"

#include <algorithm>

#include "io/buffering.h"
#include "io/files.h"

namespace dlfeed {

Store::Store(const std::vector<std::filesystem::path>& named_sources, const OpenOptions& options)
    : files(options.filesystem), sources(named_sources), root(options.root), index_dir(options.index_dir) {
  if (!files) {
    std::vector<std::string> places(sources.begin(), sources.end());
    if (root.is_absolute() || io::is_url(root.native())) places.push_back(root);
    if (io::is_url(index_dir.native())) places.push_back(index_dir);
    if (std::ranges::none_of(places, io::is_url)) {
      files = io::local_files();
      return;
    }
    files = remote_file_system(places, options.storage_options);
    for (std::filesystem::path& source : sources) source = io::without_secrets(source.native());
    root = io::without_secrets(root.native());
    index_dir = io::without_secrets(index_dir.native());
  }
  files = with_retries(files->traits().is_remote ? io::with_buffering(files) : files);
}

}  // namespace dlfeed
