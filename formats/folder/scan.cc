#include "formats/folder/scan.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "core/threads.h"
#include "formats/file_values.h"
#include "formats/folder/tables.h"
#include "io/atomic_output.h"

namespace dlfeed::formats::folder {
namespace {

namespace fs = std::filesystem;

// Listing a folder takes several round trips, and nearly no CPU.
constexpr std::size_t kThreads = 32;

/// A folder that is to be listed.
struct Visit {
  Folder folder;
  /// The ids of it and the folders above it, to which a link must not lead back.
  std::vector<std::uint64_t> entered{};
  std::vector<std::string> children{};
  /// The name of a file that is no image, or empty.
  std::string other_file{};
};

std::string shown(const Source& source, const fs::path& path) { return fs::path(source.name) / path; }

/// Throws unless the link plainly leads nowhere. One that cannot be examined may be a class, without which all later
/// labels would shift.
void check_link(const Source& source, const fs::path& path) try {
  source.file_system->stat(source.path / path);
} catch (const IoError& error) {
  if (error.code() == ELOOP) fail("{} is a loop of links. Remove it.", shown(source, path));
  fail_to("list", shown(source, path), error.code());
}

void enter(const Source& source, Visit& visit) {
  const std::string& path = visit.folder.path;
  const std::uint64_t id = source.file_system->stat(source.path / path).id;
  if (id != 0 && std::ranges::count(visit.entered, id) != 0) {
    fail("{} is a link to a folder that holds it, so the scan would never end. Remove the link.", shown(source, path));
  }
  if (visit.entered.size() > source.limits.depth) {
    fail("{} lies {} folders deep, {}", shown(source, path), visit.entered.size(),
         over_limit("depth", source.limits.depth));
  }
  visit.entered.push_back(id);
}

/// Whether a folder with no images is, holds or will hold a dataset of ours. Its name counts too, because shards that
/// are still being written leave their folder empty. `hdf5_file` is any that the folder holds.
bool holds_our_dataset(const Source& source, const Visit& visit, const std::string& hdf5_file) {
  const std::string& path = visit.folder.path;
  if (path.ends_with(".lmdb") || path.ends_with(".h5")) return true;
  if (!hdf5_file.empty() && source.is_our_dataset != nullptr &&
      source.is_our_dataset(source.file_system, source.path / path / hdf5_file))
    return true;
  return std::ranges::count(source.folders_of_destination, visit.entered.back()) != 0;
}

void list(const Source& source, Visit& visit) {
  enter(source, visit);
  Folder& folder = visit.folder;
  std::string hdf5_file;
  source.file_system->list(source.path / folder.path, [&](std::string_view name, FileType type) {
    source.note_entry();
    if (type == FileType::kBrokenLink) check_link(source, fs::path(folder.path) / name);
    if (type == FileType::kFolder) {
      folder.holds_dataset |= io::is_atomic_output_name(name);
      if (!is_clutter_folder(name)) visit.children.emplace_back(name);
    } else if (is_image_name(name) && !name.starts_with("._")) {  // macOS keeps a file's attributes in "._name".
      folder.images.emplace_back(name);
    } else if (name == "data.mdb") {
      folder.holds_dataset = true;
    } else if (!name.starts_with('.')) {
      if (may_be_unknown_picture(name)) folder.add_unknown(name);
      if (name.ends_with(".h5")) hdf5_file = name;
      if (concerns_tables(name)) folder.table_files.emplace_back(name);
      visit.other_file = name;
    }
    return true;
  });
  if (folder.images.empty() && !folder.path.empty() && !folder.holds_dataset)
    folder.holds_dataset = holds_our_dataset(source, visit, hdf5_file);
  std::ranges::sort(visit.children, python_less);
}

}  // namespace

ScannedFolders scan(const Source& source) {
  std::vector<Folder> folders;
  fs::path other_file;
  for (std::vector<Visit> level(1); !level.empty();) {
    for_each_waiting(
        level.size(), std::min(kThreads, source.file_system->traits().most_in_flight),
        [&](std::size_t i) { list(source, level[i]); }, [] {});
    if (folders.empty()) other_file = level[0].other_file;
    std::vector<Visit> next;
    for (Visit& visit : level) {
      for (const std::string& child : visit.children)
        next.push_back({Folder{.path = fs::path(visit.folder.path) / child}, visit.entered});
      folders.push_back(std::move(visit.folder));
    }
    level = std::move(next);
  }
  return {std::move(folders), other_file};
}

ClassListing list_images(ScannedFolders scanned, const Source& source, Warnings& warnings) {
  const fs::path& other_file = scanned.other_file;
  ClassListing listing = list_by_class(std::move(scanned.folders), source, warnings);
  if (listing.paths.size() != 0) return listing;
  // It can only be the one about files of an unknown kind.
  if (!warnings.entries().empty()) fail("{} holds no images. {}", source.name, warnings.entries()[0].message);
  const std::string pattern = shown(source, fs::path("*").concat(other_file.extension().native()));
  fail("{} holds no images. Their names must end in one of {}.{}", source.name, image_extensions(),
       other_file.empty() ? "" : fmt::format(" To open the files in it as shards, name them: '{}'.", pattern));
}

}  // namespace dlfeed::formats::folder
