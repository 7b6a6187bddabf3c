#include "formats/manifest/file_finder.h"

#include "core/checksum.h"
#include "core/encoding.h"
#include "formats/manifest/paths.h"
#include "formats/manifest/text.h"
#include "io/retry.h"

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
  if (seen_.contains(checksum(bytes_of(path)))) return true;
  return io::with_retries([&](bool /*is_retry*/) {
    std::error_code error;
    const bool is_file = fs::is_regular_file(root_ / path, error);
    // Some file systems call a name that they could not hold invalid.
    const bool is_no_name = error == std::errc::invalid_argument || error == std::errc::illegal_byte_sequence;
    if (!error || is_no_name || io::means_absent(error.value())) return is_file;
    throw io::SystemError("Cannot look for " + (root_ / path).string(), error.value());
  });
}

}  // namespace dlfeed::formats::manifest
