#include "formats/folder/scan.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"

namespace dlfeed::formats::folder {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 14> kExtensions = {".jpg",  ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif",
                                                          ".tiff", ".bmp",  ".gif", ".ppm",  ".pgm", ".pbm",  ".pnm"};
constexpr std::array<std::string_view, 8> kSplits = {"train", "training",   "val",  "valid",
                                                     "dev",   "validation", "test", "testing"};

bool is_image_name(const std::string& name) {
  const std::string lower = ascii_lower(name);
  // macOS keeps a file's attributes in a twin whose name starts with "._".
  if (name.starts_with("._")) return false;
  return std::ranges::any_of(kExtensions, [&](std::string_view extension) { return lower.ends_with(extension); });
}

bool is_clutter_folder(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "__pycache__" || name == "@eaDir" ||
         name == "lost+found";
}

/// What one folder holds, each list sorted.
struct Folder {
  std::string path;  // Relative to the root.
  std::vector<std::string> images;
  std::vector<std::string> folders;
  /// A dataset converted into the folder that it came from is not a class.
  bool is_lmdb = false;
};

class Scanner {
 public:
  explicit Scanner(const Source& source) : source_(source) {}

  /// Lists `path`, which becomes the innermost of the folders that a link must not lead back to.
  Folder enter(const std::string& path) {
    struct stat status {};
    if (stat((source_.path / path).c_str(), &status) != 0) fail_to_list(path, system_message(errno));
    const std::pair identity(status.st_dev, status.st_ino);
    if (std::ranges::find(entered_, identity) != entered_.end()) {
      fail("{} is a link to a folder that holds it, so the scan would never end. Remove the link.", shown(path));
    }
    if (entered_.size() > source_.limits.depth) {
      fail("{} lies {} folders deep, {}", shown(path), entered_.size(), over_limit("depth", source_.limits.depth));
    }
    entered_.push_back(identity);
    return list(path);
  }

  /// Adds `path` and all folders under it.
  void walk(const std::string& path, std::vector<Folder>& found) {
    Folder folder = enter(path);
    const std::vector<std::string> children = folder.folders;
    found.push_back(std::move(folder));
    for (const std::string& child : children) walk(fs::path(path) / child, found);
    entered_.pop_back();
  }

 private:
  Folder list(const std::string& path) const {
    Folder folder{.path = path, .images = {}, .folders = {}};
    std::error_code error;
    for (fs::directory_iterator entry(source_.path / path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      std::string name = entry->path().filename();
      std::error_code link_error;
      if (entry->is_directory(link_error)) {
        if (!is_clutter_folder(name)) folder.folders.push_back(std::move(name));
      } else if (link_error == std::errc::too_many_symbolic_link_levels) {
        fail("{} is a loop of links. Remove it.", shown(fs::path(path) / name));
      } else if (is_image_name(name)) {
        folder.images.push_back(std::move(name));
      } else if (name == "data.mdb") {
        folder.is_lmdb = true;
      }
    }
    if (error) fail_to_list(path, error.message());
    std::ranges::sort(folder.images, python_less);
    std::ranges::sort(folder.folders, python_less);
    return folder;
  }

  std::string shown(const std::string& path) const { return fs::path(source_.name) / path; }

  [[noreturn]] void fail_to_list(const std::string& path, const std::string& cause) const {
    fail<IoError>("Cannot list {}: {}.", shown(path), cause);
  }

  const Source& source_;
  std::vector<std::pair<dev_t, ino_t>> entered_;
};

void add_images(const Folder& folder, Listing& listing) {
  for (const std::string& name : folder.images) {
    if (!folder.path.empty()) listing.paths.append(folder.path).push_back('/');
    listing.paths += name;
    listing.path_ends.push_back(listing.paths.size());
  }
}

void warn_about_layout(const Source& source, const Folder& root, const Listing& listing, bool splits_hold_folders) {
  if (splits_hold_folders) {
    warn(fmt::format("{} holds {}, and these became the classes. To get the classes inside one, open that folder.",
                     source.name, quoted_list(listing.classes, std::identity())));
  }
  if (!root.images.empty()) {
    warn(fmt::format("{} holds {} image(s) beside its class folders, such as {}. They have no class, and are left out.",
                     source.name, root.images.size(), root.images[0]));
  }
  std::vector<std::string> empty;
  for (std::size_t i = 0; i < listing.classes.size(); ++i) {
    if (listing.class_ends[i] == (i == 0 ? 0 : listing.class_ends[i - 1])) empty.push_back(listing.classes[i]);
  }
  if (!empty.empty()) {
    warn(fmt::format("{} has {} class folder(s) with no images, such as '{}'. They still count as classes.",
                     source.name, empty.size(), empty[0]));
  }
}

}  // namespace

Listing scan(const Source& source) {
  Scanner scanner(source);
  const Folder root = scanner.enter("");
  Listing listing;
  bool splits_hold_folders = false;
  for (const std::string& name : root.folders) {
    std::vector<Folder> folders;
    scanner.walk(name, folders);
    const bool has_images = std::ranges::any_of(folders, [](const Folder& folder) { return !folder.images.empty(); });
    // The name counts too: shards that are still being written leave their folder empty.
    if (!has_images && (folders[0].is_lmdb || name.ends_with(".lmdb"))) continue;
    splits_hold_folders |= folders.size() > 1 && std::ranges::find(kSplits, ascii_lower(name)) != kSplits.end();
    // ImageFolder sorts the folders' paths and then the names in each, which is not a sort of whole paths.
    std::ranges::sort(folders, python_less, &Folder::path);
    for (const Folder& folder : folders) add_images(folder, listing);
    listing.classes.push_back(name);
    listing.class_ends.push_back(listing.size());
  }
  if (listing.size() != 0) {
    warn_about_layout(source, root, listing, splits_hold_folders);
    return listing;
  }

  listing = {};
  add_images(root, listing);
  if (listing.size() == 0) {
    fail("{} holds no images. Their names must end in one of {}.", source.name,
         quoted_list(kExtensions, std::identity()));
  }
  return listing;
}

}  // namespace dlfeed::formats::folder
