#include "formats/manifest/file_finder.h"

#include "core/checksum.h"
#include "core/encoding.h"
#include "formats/manifest/columns.h"

namespace dlfeed::formats::manifest {

namespace fs = std::filesystem;

std::optional<std::string> FileFinder::find(std::string_view listed) {
  if (std::string path = with_slashes(listed); exists(path)) return path;
  const std::string utf8 = as_utf8(with_slashes(listed));
  for (const std::string& path : {utf8, composed(utf8), decomposed(utf8), std::string(listed)}) {
    if (exists(path)) return path;
  }
  return std::nullopt;
}

bool FileFinder::exists(const std::string& path) {
  constexpr std::size_t kAsksBeforeListing = 4;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::error_code ignored;
  if (++times_asked_[folder] == kAsksBeforeListing) {
    for (fs::directory_iterator entry(root_ / folder, ignored), end; entry != end; entry.increment(ignored)) {
      std::error_code link_error;
      if (entry->is_regular_file(link_error))
        seen_.insert(checksum(bytes_of(folder + entry->path().filename().string())));
    }
  }
  return seen_.contains(checksum(bytes_of(path))) || fs::is_regular_file(root_ / path, ignored);
}

}  // namespace dlfeed::formats::manifest
