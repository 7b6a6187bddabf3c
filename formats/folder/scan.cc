#include "formats/folder/scan.h"

#include <sys/stat.h>

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "core/threads.h"
#include "formats/file_values.h"
#include "io/atomic_output.h"
#include "io/cache.h"
#include "io/retry.h"
#include "io/system.h"

namespace dlfeed::formats::folder {
namespace {

namespace fs = std::filesystem;

// Listing a folder takes several round trips, and nearly no CPU.
constexpr std::size_t kThreads = 32;

// What a folder holds is kept as text: each name behind one of these letters, and before a zero.
constexpr char kFolder = 'd';
constexpr char kLoop = 'l';
constexpr char kFile = 'f';

/// A folder that is to be listed.
struct Visit {
  Folder folder;
  /// It and the folders above it, to which a link must not lead back.
  std::vector<std::pair<dev_t, ino_t>> entered{};
  std::vector<std::string> children{};
  /// The name of a file that is no image, or empty.
  std::string other_file{};
};

std::string shown(const Source& source, const fs::path& path) { return fs::path(source.name) / path; }

[[noreturn]] void fail_to_list(const Source& source, const std::string& path, int code) {
  throw io::SystemError("Cannot list " + shown(source, path), code);
}

std::string list_anew(const Source& source, const std::string& path) {
  std::string names;
  std::error_code error;
  for (fs::directory_iterator entry(source.path / path, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code link_error;
    const bool is_folder = entry->is_directory(link_error);
    // What cannot be asked may be a class, without which all later labels would shift.
    if (link_error && !io::means_absent(link_error.value()))
      fail_to_list(source, fs::path(path) / entry->path().filename(), link_error.value());
    names.push_back(is_folder ? kFolder : link_error == std::errc::too_many_symbolic_link_levels ? kLoop : kFile);
    names.append(entry->path().filename()).push_back('\0');
    source.note_entry();
  }
  if (error) fail_to_list(source, path, error.value());
  return names;
}

/// A checksum does not stop one who means harm, and a kept listing must not lead out of its folder.
bool is_listing(std::string_view names) {
  while (!names.empty()) {
    const std::size_t end = names.find('\0');
    if (end == std::string_view::npos || end < 2) return false;
    const std::string_view name = names.substr(1, end - 1);
    if (name == "." || name == ".." || name.find('/') != std::string_view::npos) return false;
    names.remove_prefix(end + 1);
  }
  return true;
}

/// A folder's time changes with the names in it.
std::string names_in(const Source& source, const std::string& path) {
  if (!source.cache) return list_anew(source, path);
  const fs::path folder = source.path / path;
  const std::string entry = "names in " + folder.native();
  const io::Version version = io::version_of(folder.c_str());
  std::string names;
  const auto room = [&](std::size_t bytes) { return std::as_writable_bytes(std::span(names.assign(bytes, '\0'))); };
  // Over a million names. A larger folder is listed anew.
  constexpr std::uint64_t kLongestListing = std::uint64_t{128} << 20;
  const auto kept = source.cache->get(entry, version.stamp(), kLongestListing, room);
  if (kept && is_listing(text_of(*kept))) return names.substr(0, kept->size());
  if (kept) source.cache->drop(source.cache->path_for(entry));
  names = list_anew(source, path);
  if (version.is_settled() && names.size() <= kLongestListing)
    source.cache->put(entry, version.stamp(), bytes_of(names));
  return names;
}

void enter(const Source& source, Visit& visit) {
  const std::string& path = visit.folder.path;
  struct stat status {};
  io::with_retries([&](bool /*is_retry*/) {
    if (stat((source.path / path).c_str(), &status) != 0) fail_to_list(source, path, errno);
  });
  const std::pair identity(status.st_dev, status.st_ino);
  if (std::ranges::count(visit.entered, identity) != 0) {
    fail("{} is a link to a folder that holds it, so the scan would never end. Remove the link.", shown(source, path));
  }
  if (visit.entered.size() > source.limits.depth) {
    fail("{} lies {} folders deep, {}", shown(source, path), visit.entered.size(),
         over_limit("depth", source.limits.depth));
  }
  visit.entered.push_back(identity);
}

/// The name counts too, because shards that are still being written leave their folder empty. `hdf5_file` is any that
/// the folder holds.
bool holds_our_dataset(const Source& source, const std::string& path, const std::string& hdf5_file) {
  if (path.ends_with(".lmdb") || path.ends_with(".h5")) return true;
  if (!hdf5_file.empty() && source.is_our_dataset != nullptr && source.is_our_dataset(source.path / path / hdf5_file))
    return true;
  if (source.destination.empty()) return false;
  const fs::path folder = fs::canonical(source.path / path);
  return std::ranges::mismatch(folder, source.destination).in1 == folder.end();
}

void list(const Source& source, Visit& visit) {
  enter(source, visit);
  Folder& folder = visit.folder;
  const std::string names = io::with_retries([&](bool /*is_retry*/) { return names_in(source, folder.path); });
  std::string hdf5_file;
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    std::string name = &names[at + 1];
    if (names[at] == kLoop) fail("{} is a loop of links. Remove it.", shown(source, fs::path(folder.path) / name));
    if (names[at] == kFolder) {
      folder.holds_dataset |= io::is_atomic_output_name(name);
      if (!is_clutter_folder(name)) visit.children.push_back(std::move(name));
    } else if (is_image_name(name) && !name.starts_with("._")) {  // macOS keeps a file's attributes in such a twin.
      folder.images.push_back(std::move(name));
    } else if (name == "data.mdb") {
      folder.holds_dataset = true;
    } else if (!name.starts_with('.')) {
      if (may_be_unknown_picture(name)) folder.add_unknown(name);
      if (name.ends_with(".h5")) hdf5_file = name;
      visit.other_file = std::move(name);
    }
  }
  if (folder.images.empty() && !folder.path.empty() && !folder.holds_dataset)
    folder.holds_dataset = holds_our_dataset(source, folder.path, hdf5_file);
  std::ranges::sort(visit.children, python_less);
}

}  // namespace

ClassListing scan(const Source& source, Warnings& warnings) {
  std::vector<Folder> folders;
  fs::path other_file;
  for (std::vector<Visit> level(1); !level.empty();) {
    for_each_waiting(
        level.size(), kThreads, [&](std::size_t i) { list(source, level[i]); }, [] {});
    if (folders.empty()) other_file = level[0].other_file;
    std::vector<Visit> next;
    for (Visit& visit : level) {
      for (const std::string& child : visit.children)
        next.push_back({Folder{.path = fs::path(visit.folder.path) / child}, visit.entered});
      folders.push_back(std::move(visit.folder));
    }
    level = std::move(next);
  }
  ClassListing listing = list_by_class(std::move(folders), source, warnings);
  if (listing.paths.size() != 0) return listing;
  // It can only be the one about files of an unknown kind.
  if (!warnings.entries().empty()) fail("{} holds no images. {}", source.name, warnings.entries()[0].message);
  const std::string pattern = shown(source, fs::path("*").concat(other_file.extension().native()));
  fail("{} holds no images. Their names must end in one of {}.{}", source.name, image_extensions(),
       other_file.empty() ? "" : fmt::format(" To open the files in it as shards, name them: '{}'.", pattern));
}

}  // namespace dlfeed::formats::folder
