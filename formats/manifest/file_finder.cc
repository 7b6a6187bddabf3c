#include "formats/manifest/file_finder.h"

#include "core/checksum.h"
#include "core/encoding.h"
#include "formats/manifest/paths.h"
#include "formats/manifest/text.h"
#include "io/files.h"

namespace dlfeed::formats::manifest {

std::optional<std::string> FileFinder::find(std::string_view listed) {
  if (std::string path = with_slashes(listed); exists(path)) return path;
  const std::string utf8 = as_utf8(with_slashes(listed));
  for (const std::string& path : {utf8, composed(utf8), decomposed(utf8), std::string(listed)}) {
    if (exists(path)) return path;
  }
  return std::nullopt;
}

bool FileFinder::exists(const std::string& path) try {
  constexpr std::size_t kAsksBeforeListing = 4;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  if (++times_asked_[folder] == kAsksBeforeListing) {
    io::list_if_possible(file_system_, root_ / folder, [&](std::string_view name, FileType type) {
      if (type == FileType::kFile) seen_.insert(checksum(bytes_of(std::string(folder).append(name))));
      return true;
    });
  }
  return seen_.contains(checksum(bytes_of(path))) || file_system_.stat(root_ / path).type == FileType::kFile;
} catch (const IoError& error) {
  if (error.code() != ELOOP) throw;
  return false;
}

}  // namespace dlfeed::formats::manifest
