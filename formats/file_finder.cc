#include "formats/file_finder.h"

#include "core/checksum.h"
#include "core/encoding.h"
#include "core/threads.h"
#include "formats/paths.h"
#include "io/files.h"

namespace dlfeed::formats {

std::optional<std::string> FileFinder::find(std::string_view listed) {
  if (std::string path = with_slashes(listed); exists(path)) return path;
  const std::string utf8 = as_utf8(with_slashes(listed));
  for (const std::string& path : {utf8, composed(utf8), decomposed(utf8), std::string(listed)}) {
    if (exists(path)) return path;
  }
  return std::nullopt;
}

void FileFinder::list_ahead(const std::set<std::string>& folders) {
  constexpr std::size_t kListingsAtOnce = 32;
  const std::vector<std::string> all(folders.begin(), folders.end());
  std::vector<std::optional<std::vector<std::uint64_t>>> found(all.size());
  for_each_waiting(
      all.size(), kListingsAtOnce, [&](std::size_t number) { found[number] = files_in(all[number]); }, [] {});
  for (std::size_t number = 0; number < all.size(); ++number) {
    times_asked_[all[number]] = kAsksBeforeListing;
    if (found[number]) seen_.insert(found[number]->begin(), found[number]->end());
    if (!found[number]) unlisted_.insert(all[number]);
  }
}

std::optional<std::vector<std::uint64_t>> FileFinder::files_in(const std::string& folder) const try {
  std::vector<std::uint64_t> hashes;
  file_system_.list(root_ / folder, [&](std::string_view name, FileType type) {
    if (type == FileType::kFile) hashes.push_back(checksum(bytes_of(std::string(folder).append(name))));
    return true;
  });
  return hashes;
} catch (const IoError&) {
  return std::nullopt;
}

bool FileFinder::exists(const std::string& path) try {
  const std::string folder = folder_of(path);
  if (++times_asked_[folder] == kAsksBeforeListing) {
    for (const std::uint64_t hash : files_in(folder).value_or(std::vector<std::uint64_t>())) seen_.insert(hash);
  }
  if (seen_.contains(checksum(bytes_of(path)))) return true;
  // A request for each file would take as long as an epoch. One that is missing is an error when it is read.
  if (files_confirmed_ >= kAsksBeforeListing && unlisted_.contains(folder)) return true;
  const bool is_file = file_system_.stat(root_ / path).type == FileType::kFile;
  files_confirmed_ += is_file ? 1 : 0;
  return is_file;
} catch (const IoError& error) {
  if (error.code() != ELOOP) throw;
  return false;
}

}  // namespace dlfeed::formats
